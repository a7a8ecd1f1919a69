"""Batches of like length, in random order."""

from collections.abc import Iterator, Sequence

import torch
from torch.utils.data import Sampler

_POOL = 50
"""Examples are sorted within this many batches, so that each epoch groups them anew."""


class LikeLengths(Sampler[int]):
    """Trainer's own grouping runs from long to short, and the model drifts with it."""

    def __init__(self, lengths: Sequence[tuple[int, ...]], batch_size: int) -> None:
        self._lengths, self._batch_size = lengths, batch_size

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[int]:
        pools = torch.randperm(len(self)).split(_POOL * self._batch_size)
        order = [n for pool in pools for n in sorted(pool.tolist(), key=self._lengths.__getitem__)]
        # The last may be short, and would shift all that follow it.
        *whole, last = torch.tensor(order).split(self._batch_size)
        yield from torch.cat([*(whole[n] for n in torch.randperm(len(whole))), last]).tolist()
