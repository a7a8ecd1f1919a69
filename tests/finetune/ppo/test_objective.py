"""The expected values are worked out by hand, or from the definitions with plain loops."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from witbench.finetune.ppo import objective

MASK = torch.tensor([[True, True, True], [True, True, False]])


def test_each_token_pays_for_its_divergence_and_the_last_earns_the_score():
    kl = torch.tensor([[1.0, -0.5, 2.0], [0.5, 1.0, 9.0]])
    rewards = objective.token_rewards(torch.tensor([3.0, -1.0]), kl, MASK, 0.2)
    torch.testing.assert_close(rewards, torch.tensor([[-0.2, 0.1, 2.6], [-0.1, -1.2, 0.0]]))


def test_advantages_by_hand():
    rewards = torch.tensor([[0.0, 0.0, 1.0], [1.0, 2.0, 7.0]])
    values = torch.tensor([[0.5, 0.6, 0.8], [1.0, 3.0, 7.0]])
    # The surprises are 0.04, 0.12, 0.2 and 2.7, -1. Each later one counts 0.9 * 0.5 as much.
    expected = torch.tensor([[0.04 + 0.45 * 0.21, 0.12 + 0.45 * 0.2, 0.2], [2.25, -1.0, 0.0]])
    torch.testing.assert_close(objective.advantages(rewards, values, MASK, 0.9, 0.5), expected)


NUMBER, SHARE = st.floats(-3, 3), st.floats(0, 1)


@given(st.lists(st.tuples(NUMBER, NUMBER), min_size=1, max_size=7), SHARE, SHARE)
def test_an_advantage_is_the_lambda_weighted_mean_of_the_n_step_ones(steps, gamma, lam):
    rewards, values = map(list, zip(*steps, strict=True))

    def n_step(t, n):
        gained = sum(gamma**k * rewards[t + k] for k in range(n))
        return gained + gamma**n * [*values, 0][t + n] - values[t]

    expected = []
    for t in range(len(steps)):
        left = len(steps) - t
        shorter = sum((1 - lam) * lam ** (n - 1) * n_step(t, n) for n in range(1, left))
        expected.append(shorter + lam ** (left - 1) * n_step(t, left))
    padded = [torch.tensor([[*each, 5.0]]) for each in (rewards, values)]
    mask = torch.tensor([[True] * len(steps) + [False]])
    found = objective.advantages(*padded, mask, gamma, lam)[0].tolist()
    assert found == pytest.approx([*expected, 0], abs=1e-4)


@pytest.mark.parametrize(
    ("ratio", "gain", "loss", "slope"),
    [
        (1.1, 2, -2.2, -2.2),
        (1.5, 2, -2.4, 0),
        (0.5, 2, -1.0, -1.0),
        (1.5, -2, 3.0, 3.0),
        (0.5, -2, 1.6, 0),
    ],
)
def test_the_clip_takes_away_credit_but_never_blame(ratio, gain, loss, slope):
    new = torch.tensor(math.log(0.2 * ratio), requires_grad=True)
    found = objective.policy_losses(new, torch.tensor(math.log(0.2)), torch.tensor(gain), 0.2)
    found.backward()
    assert (found.item(), new.grad.item()) == pytest.approx((loss, slope), abs=1e-5)


def test_the_value_loss_is_the_worse_of_clipped_and_unclipped():
    values, old, returns = torch.tensor([[1.0, -1.0, 0.1], [0.0, 0.0, 0.0], [1.0, 1.0, 1.0]])
    found = objective.value_losses(values, old, returns, 0.2)
    assert found.tolist() == pytest.approx([0.32, 2.0, 0.405])


def test_whitening_ignores_padding():
    found = objective.whitened(torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 99.0]]), MASK)
    assert found.flatten().tolist() == pytest.approx([n / 2**0.5 for n in (-2, -1, 0, 1, 2, 0)])
