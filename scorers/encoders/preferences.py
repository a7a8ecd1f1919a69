"""The four figures of FunLMs, Appendix F.1, from a ranker's scores of punchlines for set-ups."""

import math

import numpy as np
from numpy.typing import ArrayLike

from witbench.harness.measures import Array

_CELLS_AT_ONCE = 2_000_000


def rankgen_scores(a: ArrayLike, b: ArrayLike) -> dict[str, float]:
    """The formulas as printed, in which a tie is a win for the human punchline.

    `a[i, j]` scores human punchline j for set-up i, and `b[i, j]` generated punchline j.
    """
    human, generated = np.asarray(a), np.asarray(b)
    n = len(human) if human.ndim else 0
    if not n or not human.shape == generated.shape == (n, n):
        raise ValueError(f"Give two N×N matrices, not {human.shape} and {generated.shape}.")
    if np.isnan(human).any() or np.isnan(generated).any():
        raise ValueError("The matrices hold NaN. Give a score for every pair.")
    own = human.diagonal()[:, None]
    over_human, over_generated = (own >= human).sum(), (own >= generated).sum()
    in_top = 0
    for rows in row_chunks(n):
        order = np.argsort(-np.hstack([human[rows], generated[rows]], dtype=float), kind="stable")
        in_top += (order[:, :n] < n).sum()
    return {
        "overall": float(100 * (over_human + over_generated) / (2 * n**2)),
        "relevance": float(100 * over_human / n**2),
        "humanity": float(100 * in_top / n**2),
        "funny_human": float(100 * (own[:, 0] >= generated.diagonal()).mean()),
    }


def system_shares(setups: Array, references: Array, outputs: Array) -> dict[str, Array]:
    """The same figures from the system's side, with a tie as half a win, as a number an item.

    The arguments are embeddings. A failed output is a row of NaN: it loses every comparison of
    its own, and is no opponent for the others. The mean of an item's numbers is the figure.
    """
    n, answered = len(setups), ~np.isnan(outputs[:, 0])
    embeddings = np.array([setups, references, outputs], float)
    embeddings[2, ~answered] = 0
    setups, references, outputs = _whole_numbers(embeddings)
    overall, relevance, top, wins = PairMean(n), PairMean(n), PairMean(n), np.zeros(n)
    for rows in row_chunks(n):
        theirs = setups[rows] @ references.T
        ours = np.where(answered, setups[rows] @ outputs.T, -np.inf)
        own = ours.diagonal(rows.start)[:, None]
        over_theirs = _wins(own, theirs)
        over_ours = _wins(own, ours) * answered
        wins[rows] = over_theirs.diagonal(rows.start)
        relevance.add(rows, over_ours * n / max(answered.sum(), 1))
        overall.add(rows, (over_ours + over_theirs) * n / (answered.sum() + n))
        in_top = _top_half(np.hstack([ours, theirs]))
        top.add(rows, (1 + in_top[:, :n] - in_top[:, n:]) / 2)
    return {
        "overall": overall.by_item(),
        "relevance": relevance.by_item(),
        "top_share": top.by_item(),
        "win_rate": wins,
    }


class PairMean:
    """The mean of a square matrix, in which item i is both row i and column i."""

    def __init__(self, n: int) -> None:
        self._rows, self._columns = np.zeros(n), np.zeros(n)

    def add(self, rows: slice, cells: Array) -> None:
        self._rows[rows] = cells.mean(axis=1)
        self._columns += cells.sum(axis=0) / len(self._columns)

    def by_item(self) -> Array:
        """Both of an item's effects, so that resampling these numbers gives the right spread."""
        return self._rows + self._columns - float(self._rows.mean())


def _whole_numbers(embeddings: Array) -> Array:
    """Scaled and rounded to 20 bits, so that dot products are exact in float64.

    BLAS rounds a product differently by its place in the matrix, which would break ties.
    """
    _, exponent = math.frexp(np.abs(embeddings).max())
    return (embeddings * 2.0 ** (20 - exponent)).round()


def _wins(own: Array, others: Array) -> Array:
    return np.where(own == others, 0.5, own > others)


def _top_half(scores: Array) -> Array:
    """One for the better half of each row. Ties at the boundary share the places that are left."""
    half = scores.shape[1] // 2
    boundary = np.partition(scores, half, axis=1)[:, half, None]
    above, tied = scores > boundary, scores == boundary
    places: Array = (half - above.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True)
    return np.where(tied, places, above)


def row_chunks(n: int) -> list[slice]:
    step = max(1, _CELLS_AT_ONCE // n)
    return [slice(start, start + step) for start in range(0, n, step)]
