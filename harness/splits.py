"""Train, validation and test splits that do not leak into each other."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, get_args

import numpy as np

from witbench.harness.errors import UserError
from witbench.harness.hashing import digest_number
from witbench.harness.text import normalise, words

Split = Literal["train", "validation", "test"]

NEAR_COSINE = 0.5
_CELLS_AT_ONCE = 20_000_000


def check_split(split: str | None) -> None:
    if split not in (None, *get_args(Split)):
        raise UserError(f"There is no split {split!r}. Choose from: {', '.join(get_args(Split))}.")


def split_of(source: str) -> Split:
    """80/10/10 by the set-up or source alone, so a joke has one split in every corpus."""
    bucket = digest_number(normalise(source)) % 10
    return "train" if bucket < 8 else "validation" if bucket == 8 else "test"


def near_any(texts: Sequence[str], held_out: Sequence[str]) -> list[bool]:
    """Which texts retell a held-out one, going by the TF-IDF cosine of their words."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    if not texts or not any(map(words, held_out)):
        return [False] * len(texts)
    vectors = TfidfVectorizer(analyzer=words, binary=True, dtype=np.float32).fit_transform(
        [*texts, *held_out]
    )
    ours, theirs = vectors[: len(texts)], vectors[len(texts) :].T.tocsr()
    step = max(1, _CELLS_AT_ONCE // len(held_out))
    best = [
        (ours[start : start + step] @ theirs).toarray().max(axis=1)
        for start in range(0, len(texts), step)
    ]
    return [bool(cosine >= NEAR_COSINE) for cosine in np.concatenate(best)]


def shuffled(answers: Sequence[str], seed: int = 0, groups: Sequence[str] = ()) -> list[str]:
    """For each answer, one in other words, and of another group if they have any. Else blank."""
    keys = [normalise(answer) for answer in answers]
    distinct = dict(zip(keys, answers, strict=True))
    group = dict(zip(keys, groups or keys, strict=True))
    ring = sorted(distinct, key=lambda key: digest_number(seed, key))
    following, upcoming = {}, ""
    # Backwards and twice round, so that each place knows the next answer of another group.
    for key, after in reversed(list(pairwise(ring * 2))):
        upcoming = following[key] = distinct[after] if group[after] != group[key] else upcoming
    return [following[key] for key in keys]
