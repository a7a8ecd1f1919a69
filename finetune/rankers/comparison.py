"""`witbench rankers`: FunLMs' Table 4, which compares encoders on held-out jokes."""

from collections.abc import Callable, Sequence
from dataclasses import astuple
from typing import Annotated

import numpy as np
from cyclopts import Parameter, validators
from tqdm import tqdm

from witbench.finetune.rankers.negatives import Negatives
from witbench.finetune.rankers.report import FIGURES, Row, Table
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.jokes import Joke
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.measures import Array, Measure
from witbench.harness.models.hub import model_folder, model_identity
from witbench.harness.models.manifest import learnt_from, load_manifest
from witbench.harness.statistics import Estimate, estimate
from witbench.harness.tables.result_files import check_name, write_tables
from witbench.harness.terminal import JsonFlag, tell
from witbench.harness.text import normalise
from witbench.scorers.encoders.preferences import PairMean, row_chunks
from witbench.scorers.encoders.rankers import load_ranker

VERSION = 1
MAX_JOKES = 50_000
"""The time grows with the square. A tenth of 400,000 jokes fits."""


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
    found = select_jokes(data, None)
    jokes = sorted(found.jokes, key=lambda joke: digest(seed, joke.text))[:limit]
    if not 2 <= len(jokes) <= MAX_JOKES:
        raise UserError(
            f"{found.label} has {len(jokes):,} jokes. Use 2 to {MAX_JOKES:,}; --limit takes fewer."
        )
    identities = {encoder: model_identity(encoder) for encoder in encoders}
    unfunny = Negatives(negatives, seed).for_setups([joke.setup for joke in jokes])
    rows = [_row(encoder, identity, jokes, unfunny) for encoder, identity in identities.items()]
    items = digest([[joke.setup, joke.punchline] for joke in jokes])
    signature = f"rankers:{VERSION} items:{items} negatives:{digest(unfunny)}"
    table = Table(found.label, len(jokes), negatives, unfunny.count(""), signature, rows)
    write_tables(name, table.as_markdown(), table.as_csv(), table.as_json())
    print(table.as_json() if as_json else table.as_markdown(), end="")


def _row(encoder: str, identity: str, jokes: Sequence[Joke], unfunny: Sequence[str]) -> Row:
    tell(f"Scoring {(n := len(jokes)):,} jokes with {encoder}.")
    ranker = load_ranker(encoder, identity)
    # One column a text, so that equal texts tie exactly.
    texts = [*(joke.punchline for joke in jokes), *unfunny]
    columns = {text: column for column, text in enumerate(dict.fromkeys(texts))}
    setups = ranker.prefixes([joke.setup for joke in jokes]).astype(float)
    suffixes, places = ranker.suffixes(list(columns)).astype(float), [columns[t] for t in texts]
    if not (np.isfinite(setups).all() and np.isfinite(suffixes).all()):
        raise UserError(f"{encoder} gives scores that are not numbers. Train or copy it again.")
    manifest = load_manifest(model_folder(encoder))
    seen = {normalise(joke.setup) for joke in learnt_from(manifest)}
    return Row(
        encoder=encoder,
        weights=identity,
        loss=manifest.outcome.get("loss") if manifest else None,
        trained_on_items=sum(normalise(joke.setup) in seen for joke in jokes),
        figures=estimates(shares_by_joke(lambda rows: (setups[rows] @ suffixes.T)[:, places], n)),
    )


def estimates(shares: dict[str, Array]) -> dict[str, Estimate]:
    """With intervals from resampling the jokes."""
    found = {}
    for name, by_joke in shares.items():
        statistics = np.column_stack([by_joke, np.ones(len(by_joke))])
        if figure := estimate(Measure(name, lambda _: ()), statistics):
            found[name] = Estimate(*np.clip(astuple(figure), 0, 100).tolist())
    return found


def shares_by_joke(scores_of: Callable[[slice], Array], n: int) -> dict[str, Array]:
    """A number for each joke, whose mean is that figure of `rankgen_scores`.

    `scores_of` gives some rows of its two matrices, side by side, so that neither is held whole.
    """
    overall, relevance, humanity = PairMean(n), PairMean(n), PairMean(n)
    funny_human = np.zeros(n)
    for rows in tqdm(row_chunks(n), "comparing", delay=5):
        scores = scores_of(rows)
        own = scores.diagonal(rows.start)[:, None]
        over_human, over_generated = np.hsplit((own >= scores).astype(float), 2)
        human_in_top, generated_in_top = np.hsplit(_better_half(scores), 2)
        overall.add(rows, (over_human + over_generated) / 2)
        relevance.add(rows, over_human)
        humanity.add(rows, (1.0 + human_in_top - generated_in_top) / 2)
        funny_human[rows] = over_generated.diagonal(rows.start)
    means = (overall.by_item(), relevance.by_item(), humanity.by_item(), funny_human)
    return dict(zip(FIGURES, means, strict=True))


def _better_half(scores: Array) -> np.ndarray:
    """Of each row. Ties go to the earlier columns, which are the human punchlines."""
    half = scores.shape[1] // 2
    boundary = np.partition(scores, half, axis=1)[:, half, None]
    above, tied = scores > boundary, scores == boundary
    left = half - above.sum(axis=1, keepdims=True)
    in_top: np.ndarray = above | (tied & (tied.cumsum(axis=1) <= left))
    return in_top
