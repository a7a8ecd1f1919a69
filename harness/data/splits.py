"""Train, validation and test splits that do not leak into each other."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal, get_args

import numpy as np
from tqdm import tqdm

from witbench.harness.errors import UserError
from witbench.harness.hashing import digest_number
from witbench.harness.text import normalise, words

Split = Literal["train", "validation", "test"]

NEAR_COSINE = 0.5
_CELLS_AT_ONCE = 5_000_000
_COMMON_NORM = 0.33
"""It decides the speed of `near_any`, not its result. It must stay under `NEAR_COSINE`."""


def check_split(split: str | None) -> None:
    if split not in (None, *get_args(Split)):
        raise UserError(f"There is no split {split!r}. Choose from: {', '.join(get_args(Split))}.")


def split_of(source: str) -> Split:
    """Split 80/10/10 by the set-up or source alone, so a joke has one split in every corpus."""
    bucket = digest_number(normalise(source)) % 10
    return "train" if bucket < 8 else "validation" if bucket == 8 else "test"


def near_any(texts: Sequence[str], held_out: Sequence[str]) -> list[bool]:
    """Which texts retell a held-out one, going by the TF-IDF cosine of their words.

    Nearly every pair shares a common word. So pairs are found by the other words, and the whole
    cosine is taken only where the common ones could make up the difference.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    if not texts or not any(map(words, held_out)):
        return [False] * len(texts)
    vectors = TfidfVectorizer(analyzer=words, binary=True, dtype=np.float32).fit_transform(
        [*texts, *held_out]
    )
    ours, theirs = vectors[: len(texts)], vectors[len(texts) :]
    (telling, common_norms), by_word = _without_common_words(ours), theirs.T.tocsr()
    near, step = np.zeros(len(texts), bool), max(1, _CELLS_AT_ONCE // len(held_out))
    for start in tqdm(range(0, len(texts), step), "finding retellings", delay=5, leave=False):
        pairs = (telling[start : start + step] @ by_word).tocoo()
        likely = pairs.data > NEAR_COSINE - _COMMON_NORM - 1e-4
        rows, others, so_far = start + pairs.row[likely], pairs.col[likely], pairs.data[likely]
        near[rows[so_far >= NEAR_COSINE]] = True
        unsure = ~near[rows] & (so_far + common_norms[rows] > NEAR_COSINE - 1e-4)
        cosines = ours[rows[unsure]].multiply(theirs[others[unsure]]).sum(axis=1)
        near[rows[unsure][np.ravel(cosines) >= NEAR_COSINE]] = True
    return list(map(bool, near))


def _without_common_words(vectors: Any) -> tuple[Any, np.ndarray]:
    """Each row less its lightest words, and their norm: the most that they add to a cosine."""
    cells = vectors.tocoo(copy=True)
    order = np.lexsort((cells.data, cells.row))
    totals = np.append(0, np.cumsum(np.square(cells.data[order], dtype=float)))
    common = order[totals[1:] - totals[vectors.indptr[cells.row]] <= _COMMON_NORM**2]
    norms = np.sqrt(np.bincount(cells.row[common], cells.data[common] ** 2, vectors.shape[0]))
    cells.data[common] = 0
    cells.eliminate_zeros()
    return cells.tocsr(), norms


def shuffled(answers: Sequence[str], seed: int = 0, groups: Sequence[str] = ()) -> list[str]:
    """Give each answer a different one, of another group if there are groups, or else a blank."""
    keys = [normalise(answer) for answer in answers]
    distinct = dict(zip(keys, answers, strict=True))
    group = dict(zip(keys, groups or keys, strict=True))
    ring = sorted(distinct, key=lambda key: digest_number(seed, key))
    following, upcoming = {}, ""
    # Backwards and twice round, so that each place knows the next answer of another group.
    for key, after in reversed(list(pairwise(ring * 2))):
        upcoming = following[key] = distinct[after] if group[after] != group[key] else upcoming
    return [following[key] for key in keys]
