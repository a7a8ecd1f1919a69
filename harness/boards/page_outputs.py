"""What a page's output browser shows, and what it must not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from witbench.harness.answers import Answer
from witbench.harness.boards.board import Board
from witbench.harness.measures import Facts, Measure, known_measures, percentage
from witbench.harness.runs.frames import run_frame, scored_measures
from witbench.harness.runs.logs import Run

MAX_BYTES = 2_000_000
"""For the texts of a whole page."""
MAX_CHARACTERS = 600
MAX_REFERENCES = 3

_STARTER_SETS = {"starter", "starter-train"}


@dataclass(frozen=True)
class Outputs:
    json: Markup
    items: int


def is_free_to_publish(run: Run) -> bool:
    """Only the starter sets are. A file goes by its full path, whatever it is called."""
    data = run.benchmark.options.get("data")
    return {str(each) for each in (data if isinstance(data, list) else [data])} <= _STARTER_SETS


def outputs_of(board: Board, runs: Sequence[Run], room: int, *, copies: bool) -> Outputs:
    """The first items that fit in `room` bytes, each with every system's first epoch.

    Without `copies`, an output that was found in its model's training data is withheld.
    """
    by_fingerprint = {run.system.fingerprint: run for run in runs}
    ordered = [by_fingerprint[row.fingerprint] for row in board.rows]
    items = []
    for answers in zip(*(_first_epoch(run, copies) for run in ordered), strict=False):
        item = answers[0][0].item
        entry = {
            "id": item.id,
            "prompt": _cut(item.plain),
            "references": [_cut(text) for text in item.references[:MAX_REFERENCES]],
            "outputs": [shown for _, shown in answers],
        }
        if (room := room - len(_json(entry).encode()) - 1) < 0:
            break
        items.append(entry)
    content = {"language": runs[0].answers[0].item.language, "items": items}
    return Outputs(_json(content), len(items))


def _first_epoch(run: Run, copies: bool) -> Iterator[tuple[Answer, list[Any]]]:
    """In the data's order: the answer, and its text, verdict and whether it passes."""
    ranking = [pair for pair in scored_measures(run) if pair[0].name == run.benchmark.ranking]
    outputs, copying = run_frame(run, ranking), run.scores.get("copying")
    for place in outputs.drop_duplicates("position").index:
        answer, verdict, passes = run.answers[place], "", None
        if run.benchmark.ranking in outputs:
            ((measure, scored),) = ranking
            verdict, passes = _verdict(measure, outputs[measure.name][place], scored.outputs[place])
        if answer.failure:
            yield answer, ["", f"failed: {answer.failure}", False]
        elif not copies and copying and copying.outputs[place].get("copies_own_data"):
            yield answer, ["", "withheld: it copies the model's training data", passes]
        else:
            yield answer, [_cut(answer.text), verdict, passes]


def _verdict(measure: Measure, figure: float, facts: Facts) -> tuple[str, bool | None]:
    """What the task's ranking measure makes of one output by itself."""
    if measure.aggregate is not percentage or figure not in (0, 100):
        return f"{measure.name} {figure:.1f}", None
    if figure:
        return "passes", True
    checks = [m.name for m in known_measures().values() if m.is_check]
    failed = [name for name in checks if facts.get(name) is False]
    return f"fails the check {', '.join(failed)}" if failed else "fails as a repeat", False


def _cut(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else text[:MAX_CHARACTERS] + "…"


def _json(value: object) -> Markup:
    return htmlsafe_json_dumps(value, ensure_ascii=False, separators=(",", ":"))
