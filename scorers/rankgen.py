"""The RankGen figures of a system: its outputs against the references, under an encoder."""

import base64
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from inspect_ai.scorer import Scorer

from witbench.harness.answers import Answer
from witbench.harness.inspect_glue import plain_errors
from witbench.harness.measures import Array, Facts, Measure, percentage
from witbench.harness.models.hub import model_identity
from witbench.scorers.encoders import DEFAULT_ENCODER
from witbench.scorers.encoders.heads import Matrix
from witbench.scorers.encoders.preferences import SYSTEM_FIGURES, system_shares
from witbench.scorers.wrapper import in_batches, measured_by, references_of

VERSION = 1
MAX_BLOCK = 2000
"""More items than this are compared within equal blocks, so that the time stays linear."""

_MEANINGS = {
    "overall": "how often a ranker puts the output above any other output or reference",
    "relevance": "how often a ranker puts the output above those for other set-ups",
    "top_share": "the share of a ranker's better half that goes to outputs",
    "win_rate": "how often a ranker puts the output above its reference",
}
_VECTORS = ("setup", "reference", "output")
_WIDE = "f4:"


def _judge(encoder: str, identity: str, answers: Sequence[Answer]) -> list[dict[str, Any]]:
    """The figures need every pair of items, so each sample keeps its vectors in the log."""
    from witbench.scorers.encoders.rankers import load_ranker

    ranker = load_ranker(encoder, identity)
    setups = ranker.prefixes([answer.item.plain for answer in answers])
    # One vector a text, so that an output equal to its reference ties with it exactly.
    texts = list(
        dict.fromkeys(t for a in answers for t in (references_of(a, "rankgen")[0], a.text))
    )
    suffixes = dict(zip(texts, ranker.suffixes(texts), strict=True))
    return [
        {
            "value": 0 if answer.failure else round(float(setup @ suffixes[answer.text]), 4),
            "setup": _packed(setup),
            "reference": _packed(suffixes[answer.item.references[0]]),
            "output": "" if answer.failure else _packed(suffixes[answer.text]),
        }
        for answer, setup in zip(answers, setups, strict=True)
    ]


def _packed(vector: Matrix) -> str:
    """Float16 suits unit vectors only. Raw ones can overflow it, or differ in the bits it drops."""
    is_unit = abs(np.linalg.norm(vector) - 1) < 1e-3
    packed = base64.b64encode(vector.astype("<f2" if is_unit else "<f4").tobytes()).decode()
    return packed if is_unit else _WIDE + packed


def _vector(packed: str) -> Matrix:
    content = base64.b64decode(packed.removeprefix(_WIDE))
    return np.frombuffer(content, "<f4" if packed.startswith(_WIDE) else "<f2")


@lru_cache(maxsize=4)
def _unpacked(vectors: tuple[str, ...], size: int, missing: float) -> Array:
    """Cached, because the runs of a board share their set-ups and references."""
    matrix = np.full((len(vectors), size), missing, float)
    for row, vector in zip(matrix, vectors, strict=True):
        if vector:
            row[:] = _vector(vector)
    return matrix


@lru_cache(maxsize=8)
def _shares(packed: tuple[tuple[str, ...], ...]) -> dict[str, Array]:
    """Cached, because the four measures all come from one comparison."""
    setups, references, outputs = zip(*packed, strict=True)
    size = max(1, len(_vector(max(setups))))
    matrices = [_unpacked(setups, size, 0), _unpacked(references, size, 0)]
    matrices.append(_unpacked(outputs, size, np.nan))
    count = -(-len(packed) // MAX_BLOCK)
    splits = [np.array_split(matrix, count) for matrix in matrices]
    blocks = [system_shares(*block) for block in zip(*splits, strict=True)]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def _measure(name: str) -> Measure:
    def statistics(outputs: Sequence[Facts]) -> Array:
        packed = tuple(tuple(facts.get(key, "") for key in _VECTORS) for facts in outputs)
        return np.column_stack([_shares(packed)[name], np.ones(len(outputs))])

    # An item's number holds its effect on the others too, so a resample can overshoot.
    return Measure(
        f"rankgen_{name}", statistics, lambda sums: percentage(sums).clip(0, 100), _MEANINGS[name]
    )


@measured_by(*map(_measure, SYSTEM_FIGURES))
def rankgen(encoder: str = DEFAULT_ENCODER) -> Scorer:
    """`encoder` is a RankGen or sentence-transformers model: a checkpoint, folder or hub id."""
    with plain_errors():
        identity = model_identity(encoder)
    return in_batches(
        lambda answers: _judge(encoder, identity, answers), f"rankgen:{VERSION} encoder:{identity}"
    )
