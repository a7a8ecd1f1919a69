"""Batches of like length, in random order."""

from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import Sampler
from transformers import Trainer


class MixedLengthsTrainer(Trainer):
    """Trainer's own order runs from long to short over 50 batches, and the model drifts with it."""

    def _get_train_sampler(self, *given: Any) -> Sampler[int]:
        by_length = super()._get_train_sampler(*given)
        return _ShuffledBatches(by_length, self.args.train_batch_size)


class _ShuffledBatches(Sampler[int]):
    def __init__(self, inner: Any, batch_size: int) -> None:
        self._inner, self._batch_size = inner, batch_size

    def __len__(self) -> int:
        return len(self._inner)

    def __iter__(self) -> Iterator[int]:
        # The last may be short, and would shift all that follow it.
        *whole, last = torch.tensor(list(self._inner)).split(self._batch_size)
        yield from torch.cat([*(whole[n] for n in torch.randperm(len(whole))), last]).tolist()
