"""`-T prompt=`, `-T shots=` and `-T name=`, which every task takes."""

import os
import re
from collections.abc import Mapping, Sequence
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

_LIKE_A_PATH = re.compile(r"[!-~]+|.*\.[a-z]{1,8}", re.IGNORECASE)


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
        file = _file_of(prompt)
        variant.template = read_text(file).strip() if file else prompt
        variant.file, options["prompt"] = file and file.name, str(file or prompt)
        _require_input(variant.template, items)
    if shots:
        parts = placeholders(variant.template or "") - {"instruction"}
        drawn = draw_examples(benchmark, items, shots, examples, parts)
        variant.examples, variant.source = drawn.items, drawn.label
        options |= {"shots": shots} | ({"examples": drawn.source} if examples else {})
    return variant, options


def _file_of(prompt: str) -> Path | None:
    """A misspelt file name must not be sent as the prompt."""
    if placeholders(prompt) or "\n" in prompt:
        return None
    # `os.path` answers no to a text that is too long for a name, where `Path` raises.
    if os.path.isfile(workspace.STARTED_IN / prompt) or _LIKE_A_PATH.fullmatch(prompt):  # noqa: PTH113
        if not os.path.isfile(path := workspace.user_path(prompt)):  # noqa: PTH113
            raise UserError(
                f"There is no prompt file {path}. Give a text file, or a template such as "
                '"Be brief. {instruction}".'
            )
        return path
    return None


def _require_input(template: str, items: Sequence[Item]) -> None:
    named = placeholders(template)
    for item in items:
        parts = _parts(item)
        fill(template, parts)
        if item.plain and not any(parts[name] for name in named):
            filled = {name: text for name, text in parts.items() if text}
            raise UserError(
                f"The prompt leaves out the input of item {item.id}. Add one of: "
                f"{in_braces(filled)}."
            )


def _parts(item: Item) -> Mapping[str, str]:
    return {**item.parts, "instruction": item.instruction}


def prompted(item: Item, variant: Variant) -> tuple[Item, Sample]:
    """Word an item as the variant says. Each example is a turn of the user and a reply.

    The item's instruction becomes all of these, so that to give any of them back is copying.
    """
    if variant.is_empty:
        return item, item.to_sample()
    template = variant.template or "{instruction}"
    turns: list[ChatMessage] = []
    for example in variant.examples:
        turns.append(ChatMessageUser(content=fill(template, _parts(example))))
        turns.append(ChatMessageAssistant(content=example.references[0]))
    turns.append(ChatMessageUser(content=fill(template, _parts(item))))
    item = item.model_copy(update={"instruction": "\n\n".join(turn.text for turn in turns)})
    sample = item.to_sample()
    if variant.examples:
        sample.input = [ChatMessageSystem(content=item.system), *turns] if item.system else turns
    sample.metadata = {**(sample.metadata or {}), VARIANT: variant.model_dump(mode="json")}
    return item, sample
