"""`witbench rankers`: FunLMs' Table 4, which compares encoders on held-out jokes."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from cyclopts import Parameter, validators

from witbench.finetune.ranker_negatives import Negatives
from witbench.finetune.ranker_report import Row, Table
from witbench.harness.commands import JsonFlag, tell
from witbench.harness.corpora import select_jokes
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.hub import model_folder, model_identity
from witbench.harness.jokes import Joke
from witbench.harness.manifest import learnt_from, load_manifest
from witbench.harness.measures import Array, Measure
from witbench.harness.result_files import check_name, write_tables
from witbench.harness.statistics import Estimate, estimate
from witbench.harness.text import normalise
from witbench.scorers import rankgen_scores
from witbench.scorers.encoders.rankers import load_ranker

VERSION = 1
MAX_JOKES = 5000
"""The matrices grow with the square. CleanComedy's whole test split fits."""


def rankers(
    *encoders: str,
    negatives: str,
    data: str = "starter",
    limit: Annotated[int | None, Parameter(validator=validators.Number(gte=2))] = None,
    seed: int = 0,
    name: str = "rankers",
    as_json: JsonFlag = False,
) -> None:
    """Compare rankers by how often they prefer a joke's own punchline, and write to results/.

    Args:
        encoders: Checkpoints, folders or hub ids.
        negatives: The base model that writes the unfunny punchlines.
        data: A corpus, which gives its test split, or a file.
        limit: Take a seeded sample of this many jokes.
        name: The name of the files in results/.
    """
    if not encoders:
        raise UserError("No encoder was named. Give one or more, such as minilm-rankgen.")
    check_name(name)
    identities = {encoder: model_identity(encoder) for encoder in encoders}
    found = select_jokes(data, None)
    jokes = sorted(found.jokes, key=lambda joke: digest(seed, joke.text))[:limit]
    if not 2 <= len(jokes) <= MAX_JOKES:
        raise UserError(
            f"{found.label} has {len(jokes):,} jokes. Use 2 to {MAX_JOKES:,}; --limit takes fewer."
        )
    unfunny = Negatives(negatives, seed).for_setups([joke.setup for joke in jokes])
    rows = [_row(encoder, identity, jokes, unfunny) for encoder, identity in identities.items()]
    items = digest([[joke.setup, joke.punchline] for joke in jokes])
    signature = f"rankers:{VERSION} items:{items} negatives:{digest(unfunny)}"
    table = Table(found.label, len(jokes), negatives, unfunny.count(""), signature, rows)
    write_tables(name, table.as_markdown(), table.as_csv(), table.as_json())
    print(table.as_json() if as_json else table.as_markdown(), end="")


def _row(encoder: str, identity: str, jokes: Sequence[Joke], unfunny: Sequence[str]) -> Row:
    tell(f"Scoring {len(jokes):,} jokes with {encoder}.")
    ranker = load_ranker(encoder, identity)
    # One column a text, so that equal texts tie exactly.
    texts = [*(joke.punchline for joke in jokes), *unfunny]
    columns = {text: column for column, text in enumerate(dict.fromkeys(texts))}
    setups = ranker.prefixes([joke.setup for joke in jokes]).astype(float)
    scores = (setups @ ranker.suffixes(list(columns)).T)[:, [columns[text] for text in texts]]
    if not np.isfinite(scores).all():
        raise UserError(f"{encoder} gives scores that are not numbers. Train or copy it again.")
    manifest = load_manifest(model_folder(encoder))
    seen = {normalise(joke.setup) for joke in learnt_from(manifest)}
    return Row(
        encoder=encoder,
        weights=identity,
        loss=manifest.outcome.get("loss") if manifest else None,
        trained_on_items=sum(normalise(joke.setup) in seen for joke in jokes),
        figures=estimates(*np.hsplit(scores, 2)),
    )


def estimates(a: Array, b: Array) -> dict[str, Estimate]:
    """`rankgen_scores`, with intervals from resampling the jokes."""
    found, by_joke = {}, shares_by_joke(a, b)
    for name, value in rankgen_scores(a, b).items():
        statistics = np.column_stack([by_joke[name], np.ones(len(a))])
        spread = estimate(Measure(name, lambda _: ()), statistics) or Estimate(value, 0, 100)
        found[name] = Estimate(value, max(0.0, spread.low), min(100.0, spread.high))
    return found


def shares_by_joke(a: Array, b: Array) -> dict[str, Array]:
    """A number for each joke, whose mean is the figure."""
    n, own = len(a), a.diagonal()[:, None]
    in_top = np.zeros((n, 2 * n), np.int8)
    np.put_along_axis(in_top, np.argsort(-np.hstack([a, b]), kind="stable")[:, :n], 1, axis=1)
    relevance = _both_effects(own >= a)
    return {
        "overall": (relevance + _both_effects(own >= b)) / 2,
        "relevance": relevance,
        "humanity": _both_effects((1 + in_top[:, :n] - in_top[:, n:]) / 2),
        "funny_human": (a.diagonal() >= b.diagonal()).astype(float),
    }


def _both_effects(cells: np.ndarray) -> Array:
    """A joke is both a row and a column. Resampling rows alone would give too narrow a spread."""
    effects: Array = cells.mean(axis=1) + cells.mean(axis=0) - cells.mean()
    return effects
