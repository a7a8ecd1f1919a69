"""`witbench rankers`: FunLMs' Table 4, which compares encoders on held-out jokes."""

from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Annotated

import numpy as np
from cyclopts import Parameter, validators

from witbench.finetune.rankers.negatives import Negatives
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.jokes import Joke
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.measures import Array, Measure
from witbench.harness.models.hub import model_folder, model_identity
from witbench.harness.models.manifest import learnt_from, load_manifest
from witbench.harness.statistics import Estimate, estimate
from witbench.harness.tables.writing import Block, Heading, Report, check_name, table, with_interval
from witbench.harness.terminal import JsonFlag, tell
from witbench.harness.text import normalise
from witbench.scorers.encoders.preferences import FIGURES, encoder_shares
from witbench.scorers.encoders.rankers import load_ranker

VERSION = 1
MAX_JOKES = 50_000
"""The time grows with the square. A tenth of 400,000 jokes fits."""
REPORTED_SOURCE = "FunLMs, Table 4: RankGen-XL on CleanComedy, with Mistral 7B's negatives"
REPORTED = {
    "inbook+generative": (99.27, 98.71, 77.61, 89.40),
    "inbook": (98.48, 98.83, 43.45, 47.20),
    "generative": (78.58, 58.45, 86.33, 92.04),
    "reward": (87.93, 80.05, 72.23, 79.00),
    "none": (88.16, 84.37, 63.53, 62.39),
    "pretrained": (90.73, 90.49, 53.25, 33.37),
}


@dataclass(frozen=True)
class RankerResult:
    encoder: str
    weights: str
    loss: str | None
    """None for an encoder that the `rankgen` recipe did not train."""
    trained_on_items: int
    figures: dict[str, Estimate]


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
    figures = table(
        {"data": found.label, "negatives": negatives, "encoder": row.encoder, "loss": row.loss}
        | {"n": len(jokes), "trained_on_items": row.trained_on_items, "metric": metric}
        | {**asdict(figure), "signature": f"{signature} encoder:{row.weights}"}
        for row in rows
        for metric, figure in row.figures.items()
    )
    _report(found.label, negatives, unfunny, signature, rows).publish(name, figures, as_json)


def _row(
    encoder: str, identity: str, jokes: Sequence[Joke], unfunny: Sequence[str]
) -> RankerResult:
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
    return RankerResult(
        encoder=encoder,
        weights=identity,
        loss=manifest.outcome.get("loss") if manifest else None,
        trained_on_items=sum(normalise(joke.setup) in seen for joke in jokes),
        figures=estimates(encoder_shares(lambda rows: (setups[rows] @ suffixes.T)[:, places], n)),
    )


def estimates(shares: dict[str, Array]) -> dict[str, Estimate]:
    """With intervals from resampling the jokes."""
    found = {}
    for name, by_joke in shares.items():
        statistics = np.column_stack([by_joke, np.ones(len(by_joke))])
        if figure := estimate(Measure(name, lambda _: ()), statistics):
            found[name] = Estimate(*np.clip(astuple(figure), 0, 100).tolist())
    return found


def _report(
    data: str, negatives: str, unfunny: Sequence[str], signature: str, rows: Sequence[RankerResult]
) -> Report:
    n, blank = len(unfunny), unfunny.count("")
    reported = {loss: dict(zip(FIGURES, values, strict=True)) for loss, values in REPORTED.items()}
    measured = (
        [row.encoder, row.loss or "–", *map(with_interval, row.figures.values()), f"{n:,}"]
        for row in rows
    )
    blanks = f"; {blank:,} of them are blank" if blank else ""
    blocks: list[Block] = [
        table(measured, ["encoder", "loss", *FIGURES, "n"]),
        "Figures run from 0 to 100, with their 95% intervals. Higher means that the encoder "
        "more often prefers the data's punchline. As in the paper, a tie is a win for it.",
        f"The unfunny punchlines are by {negatives}{blanks}.",
        *(
            f"Not held out: {row.encoder} was trained on {row.trained_on_items:,} of these."
            for row in rows
            if row.trained_on_items
        ),
        Heading("Reported by the paper, not measured here"),
        f"{REPORTED_SOURCE}. The figures above are for other encoders, jokes or negatives.",
        table({"loss": loss, **figures} for loss, figures in reported.items()),
        Heading("Signatures"),
        [signature, *(f"{row.encoder}: {row.weights}" for row in rows)],
    ]
    content = {
        "data": data,
        "n": n,
        "negatives": negatives,
        "blank_negatives": blank,
        "signature": signature,
        "rows": [asdict(row) for row in rows],
        "reported": {"source": REPORTED_SOURCE, "rows": reported},
    }
    return Report(f"Rankers on {data}, {n:,} jokes", blocks, content)
