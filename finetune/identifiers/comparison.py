"""`witbench identifiers`: the PPO paper's Table 1, with what the identifiers make of nonsense."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter, validators
from tqdm import tqdm

from witbench.harness.data.corpora import in_split, load_labelled
from witbench.harness.data.jokes import Joke
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.measures import share
from witbench.harness.models.manifest import learnt_from, load_manifest
from witbench.harness.statistics import Estimate, estimate
from witbench.harness.tables.writing import Block, Heading, Report, check_name, table, with_interval
from witbench.harness.terminal import JsonFlag
from witbench.harness.text import first_half, normalise
from witbench.scorers.identifiers import Identifier, find_identifier
from witbench.tasks.open_joke import to_items

VERSION = 1
_TEXTS_AT_ONCE = 512
REPORTED = {"decision tree": 77.84, "CNN": 85.44, "BERT base": 95.83}
REPORTED_SOURCE = "Kazi et al., Table 1: accuracy on a fifth of Short Jokes and Pun of the Day"
NOTE = (
    "Figures run from 0 to 100, with their 95% intervals. Accuracy is on each corpus's test split. "
    "The other columns are the shares taken for jokes: of real jokes, of their set-ups with "
    "another's punchline, of their set-ups alone, and of their first halves."
)


@dataclass(frozen=True)
class Column:
    name: str
    texts: list[str]
    wanted: list[bool]
    """The verdict that counts, for each text."""

    @property
    def signature(self) -> str:
        return f"identifiers:{VERSION} items:{digest(self.texts, self.wanted)}"


@dataclass(frozen=True)
class IdentifierResult:
    identifier: str
    weights: str
    trained_on_items: int
    figures: dict[str, Estimate]


def identifiers(
    *checkpoints: str,
    data: Annotated[Sequence[str], Parameter(negative="")] = ("colbert", "puns"),
    controls: Annotated[int, Parameter(validator=validators.Number(gte=2))] = 500,
    name: str = "identifiers",
    as_json: JsonFlag = False,
) -> None:
    """Compare joke identifiers on held-out texts and on the controls, and write to results/.

    Args:
        checkpoints: Identifiers, or `built-in`.
        data: A corpus or a file with `text` and `label`; its test split is used. Repeat it for
            more. The controls are made from the first.
        controls: How many jokes the controls are made from.
        name: The name of the files in results/.
    """
    if not checkpoints:
        raise UserError("No identifier was named. Give one or more, such as built-in.")
    check_name(name)
    found = [find_identifier(checkpoint) for checkpoint in dict.fromkeys(checkpoints)]
    held_out = {source: _test_split(source) for source in data}
    # Two files of one name are told apart by their paths.
    short = len({Path(source).name for source in held_out}) == len(held_out)
    columns = [
        Column(
            f"accuracy on {Path(source).name if short else source}",
            [each.text for each in (*jokes, *others)],
            [True] * len(jokes) + [False] * len(others),
        )
        for source, (jokes, others) in held_out.items()
    ] + _controls(held_out[data[0]][0], controls)
    rows = [_row(identifier, columns) for identifier in found]
    figures = table(
        {"identifier": row.identifier, "metric": column.name, "n": len(column.texts)}
        | asdict(row.figures[column.name])
        | {"signature": f"{column.signature} identifier:{row.weights}"}
        for row in rows
        for column in columns
    )
    _report(columns, rows).publish(name, figures, as_json)


def _test_split(data: str) -> tuple[list[Joke], list[Joke]]:
    found = load_labelled(data)
    jokes, others = (in_split(part, "test", data) for part in (found.jokes, found.others))
    if not jokes or not others:
        raise UserError(f"The test split of {data} needs jokes and other texts. Label more rows.")
    return jokes, others


def _controls(jokes: Sequence[Joke], count: int) -> list[Column]:
    drawn = sorted((j for j in jokes if j.punchline), key=lambda joke: digest(joke.text))[:count]
    # A lone punchline has no other to be swapped with.
    if len({normalise(joke.punchline) for joke in drawn}) < 2:
        return []
    kinds = {
        "reference": [joke.text for joke in drawn],
        "shuffled": [item.decoys["shuffled"] for item in to_items(drawn)],
        "set-up alone": [joke.setup for joke in drawn],
        "truncated": [first_half(joke.text) for joke in drawn],
    }
    return [Column(kind, texts, [True] * len(texts)) for kind, texts in kinds.items()]


def _row(identifier: Identifier, columns: Sequence[Column]) -> IdentifierResult:
    texts = sorted({text for column in columns for text in column.texts}, key=lambda t: (len(t), t))
    is_joke: dict[str, bool] = {}
    for start in tqdm(range(0, len(texts), _TEXTS_AT_ONCE), identifier.name):
        some = texts[start : start + _TEXTS_AT_ONCE]
        is_joke.update(zip(some, np.greater(identifier.log_odds(some), 0), strict=True))
    figures = {}
    for column in columns:
        hits = [(is_joke[t] == w, 1) for t, w in zip(column.texts, column.wanted, strict=True)]
        if figure := estimate(share(column.name), np.array(hits, float)):
            figures[column.name] = figure
    learnt = learnt_from(load_manifest(identifier.folder))
    seen = {normalise(each.text) for each in learnt} & set(map(normalise, texts))
    return IdentifierResult(identifier.name, identifier.identity, len(seen), figures)


def _report(columns: Sequence[Column], rows: Sequence[IdentifierResult]) -> Report:
    measured = [[row.identifier, *map(with_interval, row.figures.values())] for row in rows]
    measured.append(["n", *(f"{len(column.texts):,}" for column in columns)])
    signatures = [[column.name, column.signature] for column in columns]
    signatures += [[row.identifier, row.weights] for row in rows]
    blocks: list[Block] = [
        table(measured, ["identifier", *(column.name for column in columns)]),
        NOTE,
        *(
            f"Not held out: {row.identifier} was trained on {row.trained_on_items:,} of the texts."
            for row in rows
            if row.trained_on_items
        ),
        Heading("Reported by the paper, not measured here"),
        f"{REPORTED_SOURCE}.",
        table(REPORTED.items(), ["method", "accuracy"]),
        Heading("Signatures"),
        table(signatures, ["of", "signature"]),
    ]
    content = {
        "columns": {c.name: {"n": len(c.texts), "signature": c.signature} for c in columns},
        "rows": [asdict(row) for row in rows],
        "reported": {"source": REPORTED_SOURCE, "accuracy": REPORTED},
    }
    return Report("Joke identifiers", blocks, content)
