"""What is watched while PPO runs, when it counts as collapse, and the plot of it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from pydantic import BaseModel, Field
from scipy.special import expit

from witbench.harness.text import ngrams, words


@dataclass(frozen=True)
class Record:
    """The statistics of the batch that was drawn after `step` updates."""

    step: int
    log_odds: float
    probability: float
    kl: float
    distinct_2: float
    """Different word pairs, as a percentage of all in the batch."""
    words: float
    empty: float


def record_of(step: int, texts: Sequence[str], log_odds: Sequence[float], kl: float) -> Record:
    split = [words(text) for text in texts]
    pairs = [pair for own in split for pair in ngrams(own, 2)]
    return Record(
        step=step,
        log_odds=float(np.mean(log_odds)),
        probability=float(expit(log_odds).mean()),
        kl=kl,
        distinct_2=100 * len(set(pairs)) / max(1, len(pairs)),
        words=float(np.mean([len(own) for own in split])),
        empty=100 * split.count([]) / len(split),
    )


class CollapseSettings(BaseModel):
    max_kl: float = Field(default=20, gt=0, allow_inf_nan=True)
    """The most KL divergence from the frozen copy, in nats a sample."""
    min_diversity: float = Field(default=0.6, ge=0, lt=1)
    """The fewest distinct word pairs, as a share of what the first batch had."""


def collapse(now: Record, start: Record, limits: CollapseSettings) -> str | None:
    if not now.kl <= limits.max_kl:
        return f"the KL divergence reached {now.kl:.1f}"
    if now.distinct_2 < limits.min_diversity * start.distinct_2:
        return f"distinct word pairs fell from {start.distinct_2:.0f}% to {now.distinct_2:.0f}%"
    if now.empty > start.empty + 25:
        return f"{now.empty:.0f}% of the samples were empty"
    return None


def save_history(records: Sequence[Record], probability: float, kept: int, folder: Path) -> None:
    """`probability` is the identifier's mean for the frozen copy, which the ratio is taken to."""
    rows = [
        asdict(record) | {"reward_ratio": record.probability / probability} for record in records
    ]
    (folder / "history.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    panels = {
        "reward_ratio": "reward ratio (probability of a joke)",
        "log_odds": "reward (log odds of a joke)",
        "kl": "KL from the frozen copy, nats",
        "distinct_2": "distinct word pairs, %",
    }
    figure = Figure(figsize=(8, 5), layout="tight")
    for axes, (key, title) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        axes.plot([row["step"] for row in rows], [row[key] for row in rows])
        axes.axvline(kept, color="grey", linestyle=":", label="kept")
        axes.set(xlabel="step", title=title)
    axes.legend()
    figure.savefig(folder / "ppo.png")
