"""Batches of like length, in random order."""

from collections.abc import Iterator
from typing import Any

import torch
from transformers import Trainer
from transformers.trainer_pt_utils import LengthGroupedSampler


class MixedLengthsTrainer(Trainer):
    """Trainer's own order runs from long to short over 50 batches, and the model drifts with it."""

    def _get_train_sampler(self, *given: Any) -> LengthGroupedSampler:
        by_length: Any = super()._get_train_sampler(*given)
        return _ShuffledBatches(by_length.batch_size, lengths=by_length.lengths)


class _ShuffledBatches(LengthGroupedSampler):
    def __iter__(self) -> Iterator[int]:
        by_length = list(super().__iter__())  # type: ignore[no-untyped-call]
        # The last may be short, and would shift all that follow it.
        *whole, last = torch.tensor(by_length).split(self.batch_size)
        yield from torch.cat([*(whole[n] for n in torch.randperm(len(whole))), last]).tolist()
