import copy

import pytest
import torch

from witbench.finetune.ppo.loop import LoopSettings, optimise
from witbench.finetune.ppo.policy import Policy, Sample
from witbench.systems.engine.settings import Request


def letters_e(texts):
    return [float(text.count("e")) for text in texts]


@pytest.fixture
def run(tiny_model, tokenizer, tmp_path):
    def draw(policy, step):
        requests = [Request((1,), 1000 * (step + 9) + n) for n in range(48)]
        return policy.sample(tokenizer, requests, max_tokens=4)

    def optimised(steps, reward=letters_e, state="state", **changes):
        policy = Policy(tiny_model("gpt2", initializer_range=0.02, num_hidden_layers=1))
        settings = {"kl_coefficient": 0.01, "learning_rate": 1e-2, "passes": 2, "minibatch": 48}
        settings |= {"micro_batch": 48, "min_diversity": 0, "baseline_batches": 1, **changes}
        return policy, optimise(
            policy, draw, reward, steps, LoopSettings(**settings), tmp_path / state
        )

    return optimised


def test_log_probabilities_are_the_models_own_whatever_the_padding(tiny_model):
    model = tiny_model("gpt2")
    samples = [Sample((1,), (7, 8, 9, 2), ""), Sample((1, 30, 31), (5,), "")]
    expected = []
    for sample in samples:
        ids = [*sample.prompt, *sample.tokens]
        table = model(torch.tensor([ids])).logits[0].log_softmax(-1)
        expected += [table[n - 1, ids[n]].item() for n in range(len(sample.prompt), len(ids))]
    assert Policy(model)(samples)[0].tolist() == pytest.approx(expected, abs=1e-4)


def test_ppo_learns_a_known_reward_and_the_penalty_holds_it_back(run):
    policy, free = run(15)
    _, held = run(15, state="held", kl_coefficient=3)
    first, last = free.records[0], free.records[-1]
    assert first.kl == 0
    assert last.log_odds > 2.5 * first.log_odds
    assert held.records[-1].kl < last.kl / 3
    assert policy.value_head.weight.any()


def test_a_collapse_stops_training_and_keeps_the_last_good_weights(run):
    policy, progress = run(30, max_kl=1)
    assert "KL divergence" in progress.collapsed
    assert progress.records[-1].kl > 1 >= progress.records[progress.kept_step].kl
    stopped_in_time, _ = run(progress.kept_step, state="other")
    torch.testing.assert_close(policy.state_dict(), stopped_in_time.state_dict())


def test_a_killed_run_resumes_to_the_same_weights(run):
    calls = []

    def interrupted(texts):
        calls.append(texts)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return letters_e(texts)

    with pytest.raises(KeyboardInterrupt):
        run(4, interrupted, save_every=2)
    resumed, progress = run(4, interrupted, save_every=2)
    whole, expected = run(4, state="other")
    assert (len(calls), progress) == (8, expected)
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())


def test_the_micro_batch_does_not_change_the_update(run):
    whole, split = (run(2, state=str(n), micro_batch=n)[1].records[-1] for n in (48, 7))
    assert whole.kl == pytest.approx(split.kl, rel=0.01)


def test_only_the_last_layers_are_trained_when_asked(tiny_model):
    model = tiny_model("gpt2")
    names = Policy(copy.deepcopy(model), trained_layers=1).trained_weights()
    assert all(name.startswith(("model.transformer.h.1.", "value_head.")) for name in names)
    assert len(Policy(model).trained_weights()) == len(list(model.parameters())) + 2
