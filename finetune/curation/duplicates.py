"""Texts that mean the same as an earlier one, each sought only in the k-means cells nearest to it.

This is an inverted-file index. Its cells are searched one by one, for all the texts that probe
them, so that the work is done in large matrix products.
"""

import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from witbench.scorers.encoders.heads import Matrix

CELL_SIZE = 500
PROBES = 32
"""The cells that are searched for each text. Where there are no more, the search is exact."""
BLOCK = 512
_TRAINING_ROWS_A_CELL = 20
_TRAINING_PASSES = 5

Rows = NDArray[np.intp]


def near_duplicates(
    vectors: Matrix, threshold: float, centres: Matrix | None = None, block: int = BLOCK
) -> Iterator[tuple[int, int, float]]:
    """Each unit vector whose cosine to a kept, earlier one reaches `threshold`, the closest such,
    and that cosine. A dropped row drops no other, so a chain of likenesses does not vanish whole.
    """
    if centres is None:
        centres = find_centres(vectors, -(-len(vectors) // CELL_SIZE))
    probed = _nearest_cells(vectors, centres, block)
    members = _by_cell(probed[:, 0], len(centres))
    closest, cosines = _closest_in_cells(vectors, probed, members, block)
    kept = np.ones(len(vectors), bool)
    for row in np.flatnonzero((cosines >= threshold).any(axis=1)).tolist():
        # Where a cell's closest row has been dropped, any other of its rows may be the one.
        hits = [
            [closest[row, probe]] if kept[closest[row, probe]] else members[probed[row, probe]]
            for probe in np.flatnonzero(cosines[row] >= threshold)
        ]
        among = np.concatenate(hits)
        among = np.sort(among[(among < row) & kept[among]])
        found = vectors[among] @ vectors[row]
        if found.max(initial=-np.inf) >= threshold:
            kept[row] = False
            yield row, int(among[found.argmax()]), float(found.max())


def find_centres(vectors: Matrix, cells: int) -> Matrix:
    """Give the cells' directions, from a seeded sample of the vectors."""
    # Unlike KMeans, it adds in the same order on any number of threads.
    from sklearn.cluster import MiniBatchKMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.preprocessing import normalize

    sample = np.random.default_rng(0).permutation(len(vectors))[: _TRAINING_ROWS_A_CELL * cells]
    k_means = MiniBatchKMeans(
        cells,
        init="random",
        n_init=1,
        batch_size=len(sample),
        max_iter=_TRAINING_PASSES,
        max_no_improvement=None,
        compute_labels=False,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        centres: Matrix = normalize(k_means.fit(vectors[sample]).cluster_centers_)
    return centres


def _nearest_cells(vectors: Matrix, centres: Matrix, block: int) -> Rows:
    """Give the cells that each row probes. The first is the nearest, of which it is a member."""
    probes = min(PROBES, len(centres))
    probed = np.empty((len(vectors), probes), np.intp)
    for start in range(0, len(vectors), block):
        distances = -(vectors[start : start + block] @ centres.T)
        nearest = np.argpartition(distances, probes - 1)[:, :probes]
        order = np.take_along_axis(distances, nearest, axis=1).argsort(kind="stable")
        probed[start : start + block] = np.take_along_axis(nearest, order, axis=1)
    return probed


def _by_cell(cells: Rows, count: int) -> list[Rows]:
    """For each cell, the places at which it is named, in order."""
    ends = np.bincount(cells, minlength=count).cumsum()
    return np.split(cells.argsort(kind="stable"), ends[:-1])


def _closest_in_cells(
    vectors: Matrix, probed: Rows, members: list[Rows], block: int
) -> tuple[Rows, Matrix]:
    """For each row and cell that it probes, the closest earlier member and its cosine."""
    closest, cosines = np.zeros_like(probed), np.full(probed.shape, -np.inf, np.float32)
    cells = list(zip(members, _by_cell(probed.ravel(), len(members)), strict=True))
    for own, visits in tqdm(cells, desc="comparing", unit=" cells", delay=2):
        inside = vectors[own]
        for start in range(0, len(visits), block):
            rows, probes = np.divmod(visits[start : start + block], probed.shape[1])
            # The members before `first` are earlier than all these rows, and none from `last` is.
            first, last = np.searchsorted(own, rows[[0, -1]])
            if last:
                products = vectors[rows] @ inside[:last].T
                products[:, first:][own[first:last] >= rows[:, None]] = -np.inf
                best = products.argmax(axis=1)
                closest[rows, probes] = own[best]
                cosines[rows, probes] = products[np.arange(len(rows)), best]
    return closest, cosines
