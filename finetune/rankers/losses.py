"""The five losses of FunLMs, Appendix F.2. They differ only in the normaliser Z."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

LossName = Literal["inbook+generative", "inbook", "generative", "reward", "none"]
BEST: LossName = "inbook+generative"


@dataclass(frozen=True)
class Loss:
    learning_rate: float
    """From Table 9."""
    needs_negatives: bool
    terms: Callable[..., Tensor]
    """From the vectors of set-ups, punchlines and any negatives, the exponents that Z sums."""

    def __call__(self, setups: Tensor, punchlines: Tensor, *negatives: Tensor) -> Tensor:
        """The negative log-likelihood, as a mean over the batch."""
        log_z = self.terms(setups, punchlines, *negatives).logsumexp(dim=1, keepdim=True)
        return (log_z - _own(setups, punchlines)).mean()


def _own(setups: Tensor, suffixes: Tensor) -> Tensor:
    return (setups * suffixes).sum(dim=1, keepdim=True)


LOSSES: dict[str, Loss] = {
    "inbook+generative": Loss(1e-4, True, lambda s, p, g: s @ torch.cat([p, g]).T),
    "inbook": Loss(1e-4, False, lambda s, p: s @ p.T),
    "generative": Loss(1e-5, True, lambda s, p, g: s @ g.T),
    "reward": Loss(1e-6, True, lambda s, p, g: torch.hstack([_own(s, p), _own(s, g)])),
    "none": Loss(1e-6, False, lambda s, p: s.new_zeros(len(s), 1)),
}
