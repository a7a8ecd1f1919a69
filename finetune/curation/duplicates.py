"""Texts that mean the same as an earlier one, found without the matrix of all pairs."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from witbench.scorers.encoders.heads import Matrix

BLOCK = 2048


def near_duplicates(
    vectors: Matrix, threshold: float, block: int = BLOCK
) -> Iterator[tuple[int, int, float]]:
    """Each row whose cosine to a kept, earlier row reaches `threshold`, the closest such row,
    and that cosine. A dropped row drops no other, so a chain of likenesses does not vanish whole.
    """
    kept = np.zeros(len(vectors), bool)
    with tqdm(desc="comparing", total=len(vectors), unit=" jokes", delay=2) as progress:
        for start in range(0, len(vectors), block):
            rows = vectors[start : start + block]
            closest, cosines = _closest_kept(rows, vectors[:start], kept, block)
            among_themselves = rows @ rows.T
            for n in range(len(rows)):
                if cosines[n] >= threshold:
                    yield start + n, int(closest[n]), float(cosines[n])
                    continue
                kept[start + n] = True
                closer = among_themselves[n] > cosines
                closest[closer], cosines[closer] = start + n, among_themselves[n, closer]
            progress.update(len(rows))


def _closest_kept(
    rows: Matrix, earlier: Matrix, kept: NDArray[np.bool_], block: int
) -> tuple[NDArray[np.int64], Matrix]:
    closest, cosines = np.zeros(len(rows), np.int64), np.full(len(rows), -np.inf, np.float32)
    for start in range(0, len(earlier), block):
        places = start + np.flatnonzero(kept[start : start + block])
        if len(places):
            products = rows @ earlier[places].T
            best = products.argmax(axis=1)
            found = products[np.arange(len(rows)), best]
            closer = found > cosines
            closest[closer], cosines[closer] = places[best[closer]], found[closer]
    return closest, cosines
