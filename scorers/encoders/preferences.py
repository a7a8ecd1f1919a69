"""The four figures of FunLMs, Appendix F.1, from a ranker's scores of punchlines for set-ups."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm import tqdm

from witbench.harness.measures import Array

FIGURES = ("overall", "relevance", "humanity", "funny_human")
SYSTEM_FIGURES = ("overall", "relevance", "top_share", "win_rate")
"""The same four, where a system's outputs take the place of the human punchlines."""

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
    shares = encoder_shares(lambda rows: np.hstack([human[rows], generated[rows]], dtype=float), n)
    # Each figure is a whole number of these comparisons, which rounding brings back exactly.
    pairs = 2 * n**2
    return {name: 100 * round(pairs * by_joke.mean()) / pairs for name, by_joke in shares.items()}


def encoder_shares(scores_of: Callable[[slice], Array], n: int) -> dict[str, Array]:
    """Give each figure of `rankgen_scores` as a share for each joke, whose mean is the figure.

    `scores_of` gives some rows of its two matrices, side by side, so that neither is held whole.
    """
    return dict(zip(FIGURES, _shares(scores_of, np.ones(n, bool), ties_win=True), strict=True))


def system_shares(setups: Array, references: Array, outputs: Array) -> dict[str, Array]:
    """The same figures from the system's side, with a tie as half a win, as a number an item.

    The arguments are embeddings. A failed output is a row of NaN: it loses every comparison of
    its own, and is no opponent for the others. The mean of an item's numbers is the figure.
    """
    answered = ~np.isnan(outputs[:, 0])
    embeddings = np.array([setups, references, outputs], float)
    embeddings[2, ~answered] = 0
    setups, references, outputs = _whole_numbers(embeddings)

    def scores_of(rows: slice) -> Array:
        ours = np.where(answered, setups[rows] @ outputs.T, -np.inf)
        return np.hstack([ours, setups[rows] @ references.T])

    return dict(zip(SYSTEM_FIGURES, _shares(scores_of, answered, ties_win=False), strict=True))


def _shares(
    scores_of: Callable[[slice], Array], answered: NDArray[np.bool_], *, ties_win: bool
) -> list[Array]:
    """Compute the four figures of the side whose N punchlines come first in each row of scores."""
    n, step = len(answered), max(1, _CELLS_AT_ONCE // len(answered))
    overall, relevance, top, wins = _PairMean(n), _PairMean(n), _PairMean(n), np.zeros(n)
    for start in tqdm(range(0, n, step), "comparing", delay=5):
        scores = scores_of(rows := slice(start, start + step))
        own = scores.diagonal(start)[:, None]
        won = np.where(own == scores, 1.0 if ties_win else 0.5, own > scores)
        over_ours, over_theirs = won[:, :n] * answered, won[:, n:]
        wins[rows] = over_theirs.diagonal(start)
        relevance.add(rows, over_ours * n / max(answered.sum(), 1))
        overall.add(rows, (over_ours + over_theirs) * n / (answered.sum() + n))
        in_top = _top_half(scores, ties_win)
        top.add(rows, (1.0 + in_top[:, :n] - in_top[:, n:]) / 2)
    return [overall.by_item(), relevance.by_item(), top.by_item(), wins]


class _PairMean:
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


def _top_half(scores: Array, ties_win: bool) -> Array:
    """One for the better half of each row.

    Ties at the boundary share the places that are left, or with `ties_win` take them in order.
    """
    half = scores.shape[1] // 2
    boundary = np.partition(scores, half, axis=1)[:, half, None]
    above, tied = scores > boundary, scores == boundary
    left = half - above.sum(axis=1, keepdims=True)
    places = tied.cumsum(axis=1) <= left if ties_win else left / tied.sum(axis=1, keepdims=True)
    return np.where(tied, places, above)
