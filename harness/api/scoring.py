"""`score`: plain texts in, a DataFrame out."""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Real
from typing import Any

import pandas as pd

from witbench.harness.api.calling import as_a_command
from witbench.harness.api.judging import Judged, Reply, as_output, judge, scorers_for
from witbench.harness.benchmarks import DEFAULT_TASK, TASKS, TaskDefinition
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.items import Item, Kind
from witbench.harness.measures import SCORERS
from witbench.harness.runs.frames import answers_frame
from witbench.harness.runs.running import as_user_error, load_definition
from witbench.harness.terminal import tell
from witbench.harness.text import one_line

Texts = str | Iterable[Any]

PARTS = ("topic", "headline", "word1", "word2")
"""What the prompt of a topical joke can be made of, in their order."""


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
        prompts: The task's input for each output, such as its set-up, or one for them all. For
            topical jokes it can be a table, with `topic`, `headline`, or `word1` and `word2`.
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
        replies = [(i, as_output(text, chat=chat)) for i, text in zip(items, texts, strict=True)]
        if scorers is None:
            answers, measures = _by_usual_scorers(definition, replies, options)
        else:
            answers, measures = judge(replies, scorers_for(definition, _names(scorers), options))
    frame = answers_frame(answers, [1] * len(answers), measures)
    if "in_language" in frame and frame.in_language[frame.failure == ""].mean() < 50:
        tell(f"Most outputs are not in `{items[0].language}`. If that is meant, give language=.")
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
    if language is not None and not re.fullmatch("[a-z]{2,3}", str(language)):
        raise UserError(f"`language` is {language!r}. Give its code, such as `de`.")
    has_parts = definition.kind is Kind.TOPICAL_JOKE
    if has_parts and isinstance(prompts, pd.DataFrame):
        prompts = prompts.to_dict("records")
    inputs, answers = _each(prompts, "prompts", count), _each(references, "references", count)
    items = []
    for position, (prompt, answer) in enumerate(zip(inputs, answers, strict=True)):
        parts = _parts(prompt) if has_parts and isinstance(prompt, Mapping) else None
        text = one_line(_text(prompt, "prompts") if parts is None else ", ".join(parts.values()))
        if not text and definition.kind is not Kind.WHOLE_JOKE:
            raise UserError(
                f"Output {position + 1} has no prompt. Give each one its {definition.prompt_name}."
            )
        item = definition.item_for(text, None)
        known = (_text(each, "references").strip() for each in _listed(answer, "references"))
        own = {
            "id": str(position + 1),
            "position": position,
            "parts": item.parts | (parts or {}),
            "references": list(filter(None, known)),
        }
        if language not in (None, item.language):
            own |= {"language": language, "decoys": {}}
        items.append(item.model_copy(update=own))
    return items


def task_of_whole_jokes() -> TaskDefinition:
    """Find the task that texts with no prompt are taken to answer."""
    load_plugins()
    return next(each for each in TASKS.values() if each.kind is Kind.WHOLE_JOKE)


def _by_usual_scorers(
    definition: TaskDefinition, replies: Sequence[Reply], options: Mapping[str, Any]
) -> Judged:
    """Apply the task's scorers, less those that need references or do not know the language."""
    has_references = any(item.references for item, _ in replies)
    names = [
        name
        for name in _names(definition.scorers)
        if has_references or not any(each.uses_reference for each in SCORERS[name].measures)
    ]
    is_foreign = options.get("language") not in (None, definition.language)
    if not is_foreign or options.keys() != {"language"}:
        return judge(replies, scorers_for(definition, names, options))
    answers, measures = judge(replies, {})
    for name in names:
        try:
            with as_user_error():
                measures += judge(replies, scorers_for(definition, [name], options))[1]
        except UserError as error:
            tell(f"`{name}` is left out: {str(error).partition('. ')[0].rstrip('.')}.")
    return answers, measures


def _parts(row: Mapping[str, Any]) -> dict[str, str]:
    cells = {name: one_line(_text(row.get(name), "prompts")) for name in PARTS}
    # SemEval's files have a hyphen in an empty cell.
    return {name: cell for name, cell in cells.items() if cell not in ("", "-")}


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
