"""Ending a reply with the likeliest of a few given words, so that there is no text to parse."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from witbench.harness.errors import UserError
from witbench.systems.engine.settings import Completion, Decoding, Request
from witbench.systems.local.prompts import Prompter


class Choice(NamedTuple):
    turns: list[dict[str, str]]
    """A conversation whose last turn is the start of the reply."""
    endings: list[str]


def choose(
    generate: Callable[[Sequence[Request], Decoding], list[Completion]],
    prompter: Prompter,
    choices: Sequence[Choice],
) -> list[str | None]:
    """Decide each by the first token in which its endings differ. None is for too long a prompt."""
    groups: dict[tuple[int, ...], dict[int, Request]] = defaultdict(dict)
    for number, ((*asked, begun), endings) in enumerate(choices):
        replies = (begun | {"content": begun["content"] + ending} for ending in endings)
        whole = [prompter.encode([*asked, reply]) for reply in replies]
        shared = len(os.path.commonprefix(whole))  # noqa: RUF071
        tokens = tuple(token for each in whole for token in each[shared : shared + 1])
        if len(set(tokens)) < len(endings):
            raise UserError(f"This model's tokens do not tell {endings} apart. Use another model.")
        groups[tokens][number] = Request(whole[0][:shared], seed=0)
    chosen: list[str | None] = [None] * len(choices)
    for tokens, requests in groups.items():
        decoding = Decoding(temperature=0, max_new_tokens=1, allowed_tokens=tokens)
        for number, done in zip(requests, generate(list(requests.values()), decoding), strict=True):
            ending_of = dict(zip(tokens, choices[number].endings, strict=True))
            chosen[number] = ending_of.get(done.tokens[0]) if done.tokens else None
    return chosen
