"""Sample, score, update: until the steps are done or the policy collapses. It can resume."""

import copy
import io
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch
from pydantic import Field
from tqdm import tqdm

from witbench.finetune.ppo.history import CollapseSettings, Record, collapse, record_of
from witbench.finetune.ppo.policy import Policy, Sample
from witbench.finetune.ppo.update import Batch, UpdateSettings
from witbench.harness import workspace
from witbench.harness.hashing import digest_number
from witbench.harness.terminal import tell

Draw = Callable[[Policy, int], Sequence[Sample]]
"""The batch of a step. Steps below zero are for measuring the policy before it is trained."""
Reward = Callable[[Sequence[str]], Sequence[float]]


class LoopSettings(UpdateSettings, CollapseSettings):
    seed: int = 0
    baseline_batches: int = Field(default=4, ge=1)
    """Drawn before training, to give the reward a mean of 0 and a spread of 1."""
    save_every: int = Field(default=4, ge=1)


@dataclass
class Progress:
    baseline: list[float]
    """The rewards of the policy before training."""
    records: list[Record] = field(default_factory=list)
    collapsed: str | None = None

    @property
    def kept_step(self) -> int:
        return len(self.records) - 1 - bool(self.collapsed)


def optimise(
    policy: Policy, draw: Draw, reward: Reward, steps: int, settings: LoopSettings, state: Path
) -> Progress:
    """Leave `policy` as it was at its last batch that showed no collapse."""
    frozen = copy.deepcopy(policy).requires_grad_(False)
    trained = [weight for weight in policy.parameters() if weight.requires_grad]
    optimiser = torch.optim.Adam(trained, settings.learning_rate, fused=True)
    if state.exists():
        progress = _restore(state, policy, optimiser)
    else:
        before = [s.text for n in range(settings.baseline_batches) for s in draw(policy, -1 - n)]
        progress = Progress(list(reward(before)))
    centre, spread = np.mean(progress.baseline), np.std(progress.baseline) or 1
    good, first = policy.trained_weights(), len(progress.records)
    for step in (bar := tqdm(range(first, steps + 1), "PPO", steps + 1, initial=first)):
        samples = draw(policy, step)
        texts = [sample.text for sample in samples]
        scores, batch = reward(texts), Batch(samples, policy, frozen, settings)
        now = record_of(step, texts, scores, batch.kl)
        bar.set_postfix(reward=now.log_odds, kl=now.kl, distinct_2=now.distinct_2, refresh=False)
        progress.collapsed = collapse(now, next(iter(progress.records), now), settings)
        # Only weights that have just passed are saved, so a resumed run has good ones to keep.
        if not progress.collapsed and step > first and step % settings.save_every == 0:
            _save(state, policy, optimiser, progress)
        progress.records.append(now)
        if progress.collapsed:
            policy.load_state_dict(good, strict=False)
            break
        if step < steps:
            good = policy.trained_weights()
            scaled = [float((score - centre) / spread) for score in scores]
            batch.learn(scaled, optimiser, digest_number(settings.seed, step))
    bar.close()
    return progress


def _save(path: Path, policy: Policy, optimiser: torch.optim.Optimizer, progress: Progress) -> None:
    content = io.BytesIO()
    torch.save([policy.trained_weights(), optimiser.state_dict(), asdict(progress)], content)
    workspace.write_atomically(path, content.getvalue())


def _restore(path: Path, policy: Policy, optimiser: torch.optim.Optimizer) -> Progress:
    weights, moments, saved = torch.load(path, weights_only=True)
    policy.load_state_dict(weights, strict=False)
    optimiser.load_state_dict(moments)
    tell(f"Resuming from step {len(saved['records']):,}.")
    return Progress(saved["baseline"], [Record(**record) for record in saved["records"]])
