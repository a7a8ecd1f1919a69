"""The PPO paper's measure: the share of outputs that a joke identifier takes for jokes."""

from collections.abc import Sequence
from typing import Any

from inspect_ai.scorer import Scorer

from witbench.harness.answers import Answer
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import plain_errors
from witbench.harness.measures import share
from witbench.harness.text import words
from witbench.scorers.identifiers import Identifier, find_identifier
from witbench.scorers.wrapper import in_batches, measured_by

VERSION = 1
NAMES = ("identifier_rate", "second_identifier_rate")


def _judge(name: str, identifier: Identifier, answers: Sequence[Answer]) -> list[dict[str, Any]]:
    """It reads the whole joke, so a punchline goes with its set-up."""
    if answers[0].item.language != "en":
        raise UserError(f"The identifiers read English only. Leave out {name}.")
    jokes = {n: f"{a.item.opening} {a.text}" for n, a in enumerate(answers) if words(a.text)}
    found = dict(zip(jokes, identifier.log_odds(list(jokes.values())), strict=True))
    return [
        {"value": found[n] > 0, name: found[n] > 0, "log_odds": round(found[n], 3)}
        if n in found
        else {"value": False}
        for n in range(len(answers))
    ]


def _scorer(name: str, checkpoint: str | None) -> Scorer:
    with plain_errors():
        found = find_identifier(checkpoint)
    signature = f"{name}:{VERSION} identifier:{found.identity}"
    return in_batches(lambda answers: _judge(name, found, answers), signature)


@measured_by(share("identifier_rate", "the share of outputs that an identifier calls jokes"))
def identifier_rate(identifier: str | None = None) -> Scorer:
    """`identifier` is a checkpoint of an identifier recipe, in place of the built-in one."""
    return _scorer("identifier_rate", identifier)


@measured_by(share("second_identifier_rate", "the share that another identifier calls jokes"))
def second_identifier_rate(second_identifier: str | None = None) -> Scorer:
    """The same by another identifier, to see whether a gain on the first carries over."""
    return _scorer("second_identifier_rate", second_identifier)
