"""`score`: plain texts in, a DataFrame out."""

from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Real
from typing import Any

import pandas as pd

from witbench.harness.api.calling import as_a_command
from witbench.harness.api.judging import as_output, judge, scorers_for
from witbench.harness.benchmarks import DEFAULT_TASK, TASKS, TaskDefinition
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.items import Item, Kind
from witbench.harness.measures import SCORERS
from witbench.harness.runs.frames import answers_frame
from witbench.harness.runs.running import load_definition
from witbench.harness.text import one_line

Texts = str | Iterable[Any]


def score(
    outputs: Texts,
    prompts: Texts | None = None,
    task: str | None = None,
    scorers: str | Sequence[str] | None = None,
    *,
    references: Texts | None = None,
    chat: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Score texts as one system's outputs. No log is written, and the models stay loaded.

    Args:
        outputs: A list or a Series, whose index the result keeps. A missing value fails as empty.
        prompts: The task's input for each output, such as its set-up, or one for them all.
        task: By default the outputs are punchlines, or without prompts whole jokes.
        scorers: Their names. The default is the task's own, as far as the references allow.
        references: A text, or a list of texts, for each output.
        chat: The outputs are a chat model's replies, in which the answer is yet to be found.
        options: The task's `language`, and any option of the scorers.
    """
    texts = [_text(each, "outputs") for each in _listed(outputs, "outputs")]
    with as_a_command():
        is_whole = task is None and prompts is None
        definition = task_of_whole_jokes() if is_whole else load_definition(task or DEFAULT_TASK)
        items = items_for(definition, len(texts), prompts, references, options.get("language"))
        names = scorers or _usual_scorers(definition, has_references=references is not None)
        built = scorers_for(definition, _names(names), options)
        answers, measures = judge(
            [(item, as_output(text, chat=chat)) for item, text in zip(items, texts, strict=True)],
            built,
        )
    frame = answers_frame(answers, [1] * len(answers), measures)
    frame = frame.drop(columns=["id", "position", "epoch"])
    return frame.set_axis(outputs.index) if isinstance(outputs, pd.Series) else frame


def items_for(
    definition: TaskDefinition,
    count: int,
    prompts: Texts | None,
    references: Texts | None = None,
    language: str | None = None,
) -> list[Item]:
    """Make the task's item for each of `count` outputs."""
    if definition.item_for is None:
        raise UserError(f"{definition.name} cannot score plain texts. Give it an `item_for`.")
    rows = zip(
        _each(prompts, "prompts", count), _each(references, "references", count), strict=True
    )
    items = []
    for position, (prompt, given) in enumerate(rows):
        text = one_line(_text(prompt, "prompts"))
        if not text and definition.kind is not Kind.WHOLE_JOKE:
            raise UserError(
                f"Output {position + 1} has no prompt. Give each one its {definition.prompt_name}."
            )
        known = [_text(each, "references").strip() for each in _listed(given, "references")]
        own = {"id": str(position + 1), "position": position, "references": [*filter(None, known)]}
        item = definition.item_for(text, None)
        items.append(item.model_copy(update=own | {"language": language or item.language}))
    return items


def task_of_whole_jokes() -> TaskDefinition:
    """Find the task that texts with no prompt are taken to answer."""
    load_plugins()
    return next(each for each in TASKS.values() if each.kind is Kind.WHOLE_JOKE)


def _usual_scorers(definition: TaskDefinition, *, has_references: bool) -> list[str]:
    return [
        name
        for name in _names(definition.scorers)
        if has_references or not any(each.uses_reference for each in SCORERS[name].measures)
    ]


def _names(scorers: str | Sequence[str]) -> list[str]:
    listed = scorers.split(",") if isinstance(scorers, str) else scorers
    return [name for name in map(str.strip, listed) if name != "none"]


def _each(values: Texts | None, what: str, count: int) -> list[Any]:
    if values is None or isinstance(values, str):
        return [values] * count
    if len(listed := _listed(values, what)) != count:
        raise UserError(f"There are {count:,} outputs and {len(listed):,} {what}. Give one each.")
    return listed


def _listed(values: object, what: str) -> list[Any]:
    if isinstance(values, pd.DataFrame | Mapping | Set):
        raise UserError(f"`{what}` is a {type(values).__name__}. Give a list, or one column.")
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [values]
    return list(values)


def _text(value: Any, what: str) -> str:
    if isinstance(value, str):
        # A reply that was cut off can end in half of a surrogate pair, which tokenizers refuse.
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if pd.isna(value) is True:
        return ""
    if not isinstance(value, Real):
        raise UserError(f"`{what}` holds a {type(value).__name__}. Give texts.")
    return str(value)
