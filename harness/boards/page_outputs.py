"""What a page's output browser shows, and what it must not."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from witbench.harness.boards.board import Board
from witbench.harness.boards.output_verdicts import Verdicts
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
    rule: str
    """What it takes for an output to pass."""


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
    verdicts = list(map(Verdicts, ordered))
    shown = (_shown(run, own, copies) for run, own in zip(ordered, verdicts, strict=True))
    items = []
    for place, *outputs in zip(verdicts[0].places, *shown, strict=False):
        item = ordered[0].answers[place].item
        entry = {
            "id": item.id,
            "prompt": _cut(item.plain),
            "references": [_cut(text) for text in item.references[:MAX_REFERENCES]],
            "punWords": item.pun_words,
            "outputs": outputs,
        }
        if (room := room - len(_json(entry).encode()) - 1) < 0:
            break
        items.append(entry)
    content = {"language": runs[0].answers[0].item.language, "items": items}
    rules = dict.fromkeys(filter(None, (each.rule for each in verdicts)))
    return Outputs(_json(content), len(items), " ".join(rules))


def _shown(run: Run, verdicts: Verdicts, copies: bool) -> Iterator[dict[str, Any]]:
    """Give each output with its verdict. Blank fields are left out, to keep the page small."""
    copying = run.scores.get("copying")
    for place in verdicts.places:
        text, verdict = _cut(run.answers[place].text), verdicts.of(place)
        if not copies and copying and copying.outputs[place].get("copies_own_data"):
            text = {"text": "", "notice": "Withheld, since it copies the model's training data."}
        yield text | {name: own for name, own in vars(verdict).items() if own not in (None, [])}


def _cut(text: str) -> dict[str, str]:
    if len(text) <= MAX_CHARACTERS:
        return {"text": text}
    notice = f"This page cut the text after {MAX_CHARACTERS} of its {len(text):,} characters."
    return {"text": text[:MAX_CHARACTERS] + "…", "notice": notice}


def _json(value: object) -> Markup:
    return htmlsafe_json_dumps(value, ensure_ascii=False, separators=(",", ":"))
