"""Fitting one head: logistic regression, with a few hidden units beside it where asked."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, dropout

from witbench.scorers.encoders.heads import Features, Head, stacked

EPOCHS = 20
_BATCH = 256
_LEARNING_RATE, _WEIGHT_DECAY, _DROPOUT = 3e-3, 3.0, 0.3

Sides = list[Features]
"""Real answers, and then each kind to tell them from."""


@dataclass(frozen=True)
class HeadPlan:
    negatives: list[str]
    blocks: list[str]
    hidden_units: int = 0


def fit_head(
    plan: HeadPlan, training: Sides, validation: Sides, seed: int
) -> tuple[Head, list[float]]:
    """The head at its least validation loss, and that loss after each epoch."""
    (inputs, labels), (held_out, truth) = (
        _labelled(s, plan.blocks) for s in (training, validation)
    )
    # A feature that barely varies would otherwise get a weight too large for 16 bits, and one
    # that never does would keep its random weight, to be met later in other data.
    centre, spread = inputs.mean(dim=0), inputs.std(dim=0)
    scale = spread.clamp(min=1e-3).masked_fill(spread < 1e-6, math.inf)
    inputs, held_out = (inputs - centre) / scale, (held_out - centre) / scale
    torch.manual_seed(seed)
    model = _Model(inputs.shape[1], plan.hidden_units)
    optimiser = torch.optim.AdamW(model.parameters(), _LEARNING_RATE, weight_decay=_WEIGHT_DECAY)
    steps = EPOCHS * math.ceil(len(inputs) / _BATCH)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    losses, heads = [], []
    for _ in range(EPOCHS):
        model.train()
        for batch in torch.randperm(len(inputs)).split(_BATCH):
            optimiser.zero_grad()
            binary_cross_entropy_with_logits(model(inputs[batch]), labels[batch]).backward()
            optimiser.step()
            schedule.step()
        losses.append(binary_cross_entropy_with_logits(model.eval()(held_out), truth).item())
        heads.append(model.as_head(plan.blocks, centre, scale))
    return heads[int(np.argmin(losses))], losses


def _labelled(sides: Sides, blocks: list[str]) -> tuple[Tensor, Tensor]:
    real, *others = (torch.from_numpy(stacked(side, blocks)) for side in sides)
    inputs = torch.cat([real, *others])
    return inputs, (torch.arange(len(inputs)) < len(real)).float()


class _Model(torch.nn.Module):
    """Unit 0 is the linear part."""

    def __init__(self, features: int, hidden_units: int) -> None:
        super().__init__()
        self.units = torch.nn.Linear(features, 1 + hidden_units)
        self.mix = torch.nn.Parameter(torch.linspace(-0.3, 0.3, hidden_units))

    def forward(self, inputs: Tensor) -> Tensor:
        units: Tensor = self.units(dropout(inputs, _DROPOUT * (len(self.mix) > 0), self.training))
        return units[:, 0] + units[:, 1:].relu() @ self.mix

    @torch.no_grad()
    def as_head(self, blocks: list[str], centre: Tensor, scale: Tensor) -> Head:
        """Rounded as the file will round it, so that a threshold set on it holds."""
        weights = (self.units.weight / scale).T.half().float()
        biases = self.units.bias - centre @ weights
        return Head(blocks, weights.contiguous().numpy(), biases.tolist(), self.mix.tolist(), 0)
