"""Texts that mean the same as an earlier one, found without the matrix of all pairs."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from witbench.scorers.encoders.heads import Matrix

BLOCK = 2048
_REST = 0.15
"""The share of the vectors' energy that a sketch leaves out. It decides speed, not the result."""
_ROUNDING = 5e-3


def near_duplicates(
    vectors: Matrix, threshold: float, block: int = BLOCK
) -> Iterator[tuple[int, int, float]]:
    """Each unit vector whose cosine to a kept, earlier one reaches `threshold`, the closest such,
    and that cosine. A dropped row drops no other, so a chain of likenesses does not vanish whole.
    """
    kept, sketches = np.zeros(len(vectors), bool), _sketches(vectors)
    with tqdm(desc="comparing", total=len(vectors), unit=" jokes", delay=2) as progress:
        for start in range(0, len(vectors), block):
            own = slice(start, start + block)
            rows = vectors[own]
            closest, cosines = _closest(own, np.flatnonzero(kept), vectors, sketches, threshold)
            among_themselves = rows @ rows.T
            for n in range(len(rows)):
                if cosines[n] >= threshold:
                    yield start + n, int(closest[n]), float(cosines[n])
                    continue
                kept[start + n] = True
                closer = among_themselves[n] > cosines
                closest[closer], cosines[closer] = start + n, among_themselves[n, closer]
            progress.update(len(rows))


def _sketches(vectors: Matrix) -> Matrix:
    """Shorter vectors whose products are never below the cosines: the part of each along the main
    axes, and the length of the rest.
    """
    sample = vectors[:: -(-len(vectors) // 10_000)].astype(float)
    energies, axes = np.linalg.eigh(sample.T @ sample)
    main = axes[:, energies.cumsum() >= _REST * energies.sum()].astype(np.float32)
    sketches = np.empty((len(vectors), main.shape[1] + 1), np.float32)
    along = np.matmul(vectors, main, out=sketches[:, :-1])
    sketches[:, -1] = np.sqrt((1 - np.einsum("ij,ij->i", along, along)).clip(0))
    return sketches


def _closest(
    own: slice, among: NDArray[np.intp], vectors: Matrix, sketches: Matrix, threshold: float
) -> tuple[NDArray[np.int64], Matrix]:
    """Exact for each row that reaches `threshold`. The sketches rule out most of the others."""
    rows, block = vectors[own], own.stop - own.start
    closest, cosines = np.zeros(len(rows), np.int64), np.full(len(rows), -np.inf, np.float32)
    for start in range(0, len(among), block):
        places = among[start : start + block]
        at_most = (sketches[own] @ sketches[places].T).max(axis=1)
        near = np.flatnonzero(at_most >= threshold - _ROUNDING)
        products = rows[near] @ vectors[places].T
        best, found = places[products.argmax(axis=1)], products.max(axis=1)
        closer = found > cosines[near]
        closest[near[closer]], cosines[near[closer]] = best[closer], found[closer]
    return closest, cosines
