"""The arithmetic of PPO. Tensors are (sample, token), and a mask marks the generated tokens."""

import torch
from torch import Tensor


def token_rewards(scores: Tensor, kl: Tensor, mask: Tensor, kl_coefficient: float) -> Tensor:
    """R = r - β KL: every token pays for its own divergence, and the last one earns the score."""
    is_last = mask & (mask.cumsum(dim=1) == mask.sum(dim=1, keepdim=True))
    return scores[:, None] * is_last - kl_coefficient * kl * mask


def advantages(rewards: Tensor, values: Tensor, mask: Tensor, gamma: float, lam: float) -> Tensor:
    """Generalised advantage estimation. Nothing is worth anything after a sample's last token."""
    values = values * mask
    deltas = (rewards + gamma * torch.nn.functional.pad(values[:, 1:], (0, 1)) - values) * mask
    estimates = deltas.clone()
    for token in reversed(range(mask.shape[1] - 1)):
        estimates[:, token] += gamma * lam * estimates[:, token + 1]
    return estimates


def whitened(estimates: Tensor, mask: Tensor) -> Tensor:
    own = estimates[mask]
    return (estimates - own.mean()) / (own.std(correction=0) + 1e-8) * mask


def policy_losses(
    log_probs: Tensor, old_log_probs: Tensor, advantage: Tensor, clip: float
) -> Tensor:
    """The clipped surrogate: no credit for moving a token's probability by more than `clip`."""
    ratio = (log_probs - old_log_probs).exp()
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)


def value_losses(values: Tensor, old_values: Tensor, returns: Tensor, clip: float) -> Tensor:
    clipped = values.clamp(old_values - clip, old_values + clip)
    return torch.maximum((values - returns) ** 2, (clipped - returns) ** 2) / 2
