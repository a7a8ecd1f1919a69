"""Rated texts as the items of a task, and the controls' answers to a sample of them."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from witbench.harness.benchmarks import TaskDefinition
from witbench.harness.data.controls import control_answer
from witbench.harness.data.jokes import two_parts
from witbench.harness.data.russian import nouns
from witbench.harness.errors import UserError
from witbench.harness.items import KEY, Item, Kind
from witbench.harness.runs.running import build_task, load_definition
from witbench.harness.runs.suites import TaskSpec
from witbench.harness.text import words
from witbench.scorers.calibration.correlation import MIN_TEXTS
from witbench.scorers.calibration.rated import REFERENCE, Rated, Text, is_control


class Output(NamedTuple):
    item: Item
    text: str
    run: int = 1
    """Measures that compare outputs with each other do so within a run."""


@dataclass(frozen=True)
class Material:
    task: TaskDefinition
    outputs: dict[Text, Output]
    """An item's position is its output's place here."""
    sound: list[Item]
    """Items for the controls to answer. Without real references, a rated text is the reference."""
    controls: list[str]
    notes: list[str]


def prepare(rated: Rated, source: str) -> Material:
    """`source` is the task's name, or FILE.py@NAME."""
    if not (task := load_definition(source)).columns:
        raise UserError(f"{source} does not say what its data is. Give its definition `columns`.")
    texts, language = rated.texts, rated.language or task.language
    references = {t.prompt: t.answer for t in texts if t.system == REFERENCE and t.prompt}
    if not all(text.prompt in references for text in texts):
        references = {}
    # Spoiled controls would lift every correlation, as would a reference scored against itself.
    wanted = [
        text
        for text in texts
        if not is_control(text.system) or (text.system == REFERENCE and not references)
    ]
    rows = {text: _row(task, text, language) for text in wanted}
    rows = {text: row for text, row in rows.items() if all(map(words, row.values()))}
    if len(rows) < MIN_TEXTS:
        raise UserError(
            f"Under {MIN_TEXTS} texts of {rated.label} suit {task.name}. Try another --task."
        )
    data = [
        _row(task, t._replace(answer=references.get(t.prompt, t.answer)), language) for t in rows
    ]
    items, controls = _built(
        source, data, {"language": language} if language != task.language else {}
    )
    systems = {name: run for run, name in enumerate(dict.fromkeys(t.system for t in rows), 1)}
    outputs: dict[Text, Output] = {}
    for number, (text, row) in enumerate(rows.items()):
        if item := items.get(str(number)):
            changes = {"position": len(outputs), "references": item.references * bool(references)}
            *_, answer = row.values()
            outputs[text] = Output(item.model_copy(update=changes), answer, systems[text.system])
    keywords = sum(not text.prompt for text in rows) * (task.kind is Kind.TOPICAL_JOKE)
    counted = {
        "rated texts are controls or references, and are left out": len(texts) - len(wanted),
        f"rated texts cannot be items of {task.name}, and are left out": len(wanted) - len(outputs),
        "jokes have no topic, so each one's main noun stands in": keywords,
    }
    notes = [f"{count:,} {what}." for what, count in counted.items() if count]
    sound = list({item.id: item for item in items.values()}.values())
    return Material(task, outputs, sound, controls, notes)


def _row(task: TaskDefinition, text: Text, language: str) -> dict[str, str]:
    """Lay a text out as a row of the task's data, with the answer last."""
    _, prompt, answer = text
    cells = [prompt, answer]
    if task.kind is Kind.WHOLE_JOKE:
        cells = [text.whole]
    elif task.kind is Kind.CONTINUATION and not prompt:
        cells = list(two_parts(answer))
    elif task.kind is Kind.TOPICAL_JOKE and not prompt:
        counts = Counter(nouns(answer) or words(answer))
        cells[0] = max(counts, key=lambda noun: (counts[noun], len(noun)), default="")
    return {n.format(language=language): c for n, c in zip(task.columns, cells, strict=True)}


def _built(
    task: str, rows: Sequence[dict[str, str]], options: dict[str, str]
) -> tuple[dict[str, Item], list[str]]:
    """The task's own items, by the number of their row, and the controls that it has."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "rated.json"
        path.write_text(json.dumps([{"id": str(n), **row} for n, row in enumerate(rows)]))
        spec = {"name": task, "data": str(path), "scorers": "none", **options}
        built = build_task(TaskSpec.model_validate(spec))
    items = [Item.model_validate((sample.metadata or {})[KEY]) for sample in built.dataset]
    by_row = {row: item for item in items for row in item.rows or [item.id]}
    return by_row, (built.metadata or {})[KEY]["controls"]


def control_outputs(control: str, items: Sequence[Item]) -> list[Output]:
    return [Output(item, control_answer(control, item) or "") for item in items]
