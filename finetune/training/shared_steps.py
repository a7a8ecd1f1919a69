"""A Trainer whose step is the same however processes and micro-batches share its examples."""

from typing import Any

import numpy as np
import torch
from transformers import Trainer

from witbench.finetune.training.batch_order import LikeLengths

IGNORED = -100
"""The label of a token that takes no part in the loss."""


class SharedSteps(Trainer):
    """For any model whose loss is a mean over its labels. List it first among the bases."""

    loss_is_scaled_for_ga = True

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        # Dropout sets the processes' generators apart, and each would shuffle in its own way.
        self.accelerator.rng_types = ["torch"]

    def _get_train_sampler(self, *_: Any) -> LikeLengths:
        """Examples are grouped by length over the whole batch, not one process's part of it."""
        examples: Any = self.train_dataset
        # Where source and target differ in length, the target's tokens cost the more.
        lengths = [(np.size(each.get("labels", ())), len(each["input_ids"])) for each in examples]
        return LikeLengths(lengths, self.get_total_train_batch_size(self.args))

    def get_batch_samples(self, *arguments: Any) -> tuple[list[Any], Any]:
        batches, _ = super().get_batch_samples(*arguments)
        self._blank_repeats(batches[-1], self.train_dataset)
        labels = torch.stack([_labels_in(batch) for batch in batches]).sum()
        return batches, self.accelerator.reduce(labels)

    def prediction_step(self, model: Any, inputs: Any, *arguments: Any, **options: Any) -> Any:
        self._blank_repeats(inputs, self.eval_dataset)
        return super().prediction_step(model, inputs, *arguments, **options)

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        if return_outputs:
            return super().compute_loss(model, inputs, return_outputs=True)
        labels = _labels_in(inputs)
        mean: Any = super().compute_loss(model, inputs)
        # The gradients are then averaged over the processes.
        return mean.where(labels > 0, 0) * labels * self.args.world_size / num_items_in_batch

    def _blank_repeats(self, batch: Any, examples: Any) -> None:
        """Accelerate fills the last batches of a pass with examples that were seen before."""
        rows = len(batch["labels"])
        fresh = len(examples) % (rows * self.args.world_size)
        if fresh and self.args.world_size > 1 and self.accelerator.gradient_state.end_of_dataloader:
            batch["labels"][max(0, fresh - rows * self.args.process_index) :] = IGNORED


def _labels_in(batch: Any) -> torch.Tensor:
    count: torch.Tensor = batch["labels"].ne(IGNORED).sum()
    return count
