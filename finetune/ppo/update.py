"""One step of PPO: from scored samples to new weights."""

from collections.abc import Iterator, Sequence

import torch
from pydantic import BaseModel, Field
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from witbench.finetune.ppo import objective
from witbench.finetune.ppo.policy import Policy, Sample


class UpdateSettings(BaseModel):
    kl_coefficient: float = Field(ge=0)
    learning_rate: float = Field(gt=0)
    passes: int = Field(ge=1)
    """How often each batch is learnt from."""
    minibatch: int = Field(ge=1)
    micro_batch: int = Field(default=8, ge=1)
    """The most samples in one forward pass. It changes the memory needed, not the update."""
    clip: float = Field(default=0.2, gt=0)
    value_clip: float = Field(default=0.2, gt=0)
    value_weight: float = Field(default=0.1, ge=0)
    gamma: float = Field(default=1.0, gt=0, le=1)
    lam: float = Field(default=0.95, ge=0, le=1)


class Batch:
    """Samples, with what the policy that drew them and its frozen copy make of each token."""

    def __init__(
        self, samples: Sequence[Sample], policy: Policy, frozen: Policy, settings: UpdateSettings
    ) -> None:
        self._samples, self._policy, self._settings = samples, policy, settings
        self._log_probs, self._values = self._read(policy)
        self._kl = self._log_probs - self._read(frozen)[0]
        ones = [torch.ones(len(sample.tokens), dtype=torch.bool) for sample in samples]
        self._mask = pad_sequence(ones, True).to(self._kl.device)

    @property
    def kl(self) -> float:
        """The mean KL divergence from the frozen copy, in nats a sample."""
        return float(self._kl.sum(dim=1).mean())

    def learn(self, scores: Sequence[float], optimiser: torch.optim.Optimizer, seed: int) -> None:
        settings, mask = self._settings, self._mask
        earned = self._kl.new_tensor(scores)
        rewards = objective.token_rewards(earned, self._kl, mask, settings.kl_coefficient)
        estimates = objective.advantages(rewards, self._values, mask, settings.gamma, settings.lam)
        advantage, returns = objective.whitened(estimates, mask), estimates + self._values
        draws = torch.Generator().manual_seed(seed)
        for _ in range(settings.passes):
            for minibatch in torch.randperm(len(mask), generator=draws).split(settings.minibatch):
                for rows in self._micro_batches(minibatch.tolist()):
                    (self._loss(rows, advantage, returns) / mask[minibatch].sum()).backward()
                torch.nn.utils.clip_grad_norm_(self._policy.parameters(), 1.0)
                optimiser.step()
                optimiser.zero_grad()

    def _loss(self, rows: list[int], advantage: Tensor, returns: Tensor) -> Tensor:
        settings = self._settings
        log_probs, values = self._policy([self._samples[row] for row in rows])
        old_log_probs, old_values, advantage, returns = (
            each[rows][self._mask[rows]]
            for each in (self._log_probs, self._values, advantage, returns)
        )
        of_policy = objective.policy_losses(log_probs, old_log_probs, advantage, settings.clip)
        of_values = objective.value_losses(values, old_values, returns, settings.value_clip)
        return (of_policy + settings.value_weight * of_values).sum()

    @torch.no_grad()
    def _read(self, policy: Policy) -> tuple[Tensor, Tensor]:
        read: dict[int, Tensor] = {}
        for rows in self._micro_batches(range(len(self._samples))):
            samples = [self._samples[row] for row in rows]
            both = torch.stack(policy(samples), dim=1).split([len(s.tokens) for s in samples])
            read |= dict(zip(rows, both, strict=True))
        grid = pad_sequence([read[row] for row in sorted(read)], True)
        return grid[..., 0], grid[..., 1]

    def _micro_batches(self, rows: Sequence[int]) -> Iterator[list[int]]:
        """Samples of like length, which need little padding."""
        ordered = sorted(rows, key=lambda row: len(self._samples[row].tokens))
        for start in range(0, len(ordered), self._settings.micro_batch):
            yield ordered[start : start + self._settings.micro_batch]
