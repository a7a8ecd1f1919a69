"""`-T prompt=`, `-T shots=` and `-T name=`, which every task takes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from inspect_ai.dataset import Sample
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageUser,
)

from witbench.harness import workspace
from witbench.harness.benchmarks import Benchmark
from witbench.harness.errors import UserError
from witbench.harness.items import Item
from witbench.harness.runs.prompts import VARIANT, Variant, fill, in_braces, placeholders
from witbench.harness.tables.text_files import read_text
from witbench.tasks.examples import draw_examples

MAX_SHOTS = 100

_UNCHANGED = "{instruction}"
_LIKE_A_PATH = re.compile(r"[!-~]+|.*\.[a-z]{1,8}", re.IGNORECASE)
"""One word of ASCII, or a line that ends in a file's extension."""


def variant_for(
    benchmark: Benchmark,
    items: Sequence[Item],
    prompt: str | None = None,
    shots: int | None = None,
    examples: str | None = None,
) -> tuple[Variant, dict[str, Any]]:
    """Give the variant that the options ask for, and those options as they hold in any folder."""
    if shots is not None and (type(shots) is not int or not 0 <= shots <= MAX_SHOTS):
        raise UserError(f"`shots` is {shots!r}. Give a whole number from 0 to {MAX_SHOTS}.")
    if examples and shots is None:
        raise UserError("`examples` needs `shots`. Say how many of them the prompt shows.")
    variant, options = Variant(), dict[str, Any]()
    if prompt:
        variant.template = options["prompt"] = prompt
        # By its looks alone, so that a misspelt file name is never sent as the prompt.
        if _LIKE_A_PATH.fullmatch(prompt) and not placeholders(prompt):
            file = workspace.user_path(prompt)
            variant.template, variant.file, options["prompt"] = _read(file), file.name, str(file)
        _require_fit(variant.template, items)
    if shots:
        fits = partial(_fits, variant.template or _UNCHANGED)
        drawn = draw_examples(benchmark, items, shots, examples, fits)
        variant.examples, variant.source = drawn.items, drawn.label
        options |= {"shots": shots} | ({"examples": drawn.source} if examples else {})
    return variant, options


def _read(file: Path) -> str:
    try:
        return read_text(file).strip()
    except UserError as error:
        raise UserError(
            f'{error} `prompt` is a text file, or a template such as "Be brief. {{instruction}}".'
        ) from None


def _fits(template: str, item: Item) -> bool:
    """Tell whether the item has all the parts named, and they bring in some of its input."""
    named, parts = placeholders(template), _parts(item)
    return named <= parts.keys() and (not item.plain or any(parts[name] for name in named))


def _require_fit(template: str, items: Sequence[Item]) -> None:
    if item := next((item for item in items if not _fits(template, item)), None):
        fill(template, _parts(item))  # It refuses a part that the task does not have.
        filled = {name: text for name, text in _parts(item).items() if text}
        raise UserError(
            f"The prompt leaves out the input of item {item.id}. Add one of: {in_braces(filled)}."
        )


def _parts(item: Item) -> Mapping[str, str]:
    return {**item.parts, "instruction": item.instruction}


def prompted(items: Sequence[Item], variant: Variant) -> Iterator[tuple[Item, Sample]]:
    """Word each item as the variant says. An example is a turn of the user and a reply.

    The item's instruction becomes all the turns, so that to give any of them back is copying.
    """
    if variant.is_empty:
        yield from ((item, item.to_sample()) for item in items)
        return
    template, record = variant.template or _UNCHANGED, variant.model_dump(mode="json")
    shown: list[ChatMessage] = []
    for example in variant.examples:
        shown.append(ChatMessageUser(content=fill(template, _parts(example))))
        shown.append(ChatMessageAssistant(content=example.references[0]))
    for item in items:
        turns = [*shown, ChatMessageUser(content=fill(template, _parts(item)))]
        worded = item.model_copy(update={"instruction": "\n\n".join(turn.text for turn in turns)})
        sample = worded.to_sample()
        if shown:
            system = [ChatMessageSystem(content=item.system)] if item.system else []
            sample.input = [*system, *turns]
        sample.metadata = {**(sample.metadata or {}), VARIANT: record}
        yield worded, sample
