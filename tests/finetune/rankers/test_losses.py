import math

import pytest
import torch
from transformers import BertConfig, BertModel

from witbench.finetune.rankers.encoders import trainable_encoder
from witbench.finetune.rankers.losses import LOSSES
from witbench.finetune.rankers.training import FrozenObjective, Objective
from witbench.scorers.encoders.rankers import load_ranker


def exp_dot(a, b):
    return math.exp(sum(x * y for x, y in zip(a, b, strict=True)))


# Appendix F.2, as printed.
Z = {
    "inbook+generative": lambda s, p, g, i: (
        sum(exp_dot(s[i], pj) for pj in p) + sum(exp_dot(s[i], gj) for gj in g)
    ),
    "inbook": lambda s, p, g, i: sum(exp_dot(s[i], pj) for pj in p),
    "generative": lambda s, p, g, i: sum(exp_dot(s[i], gj) for gj in g),
    "none": lambda s, p, g, i: 1,
    "reward": lambda s, p, g, i: exp_dot(s[i], p[i]) + exp_dot(s[i], g[i]),
}


@pytest.mark.parametrize("name", LOSSES)
def test_each_loss_is_its_formula(name):
    vectors = torch.randn(3, 7, 5, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    s, p, g = vectors.tolist()
    likelihood = sum(math.log(exp_dot(s[i], p[i]) / Z[name](s, p, g, i)) for i in range(7))
    given = vectors[: 2 + LOSSES[name].needs_negatives]
    assert LOSSES[name](*given).item() == pytest.approx(-likelihood / 7)
    assert LOSSES[name](*(1000 * given)).isfinite()


@pytest.fixture
def encoder(home, tokenizer):
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = BertConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **sizes)
    torch.manual_seed(0)
    BertModel(config).save_pretrained(home / "checkpoints" / "bert")
    tokenizer.save_pretrained(home / "checkpoints" / "bert")
    return trainable_encoder("bert", torch.device("cpu"))


def made_up_columns(n):
    texts = [[f"{word} {i}{' ha' * (i % 5)}" for i in range(n)] for word in ("Why", "So", "It is")]
    return list(zip(("prefix", "suffix", "suffix"), texts, strict=True))


def gradient(encoder, loss):
    encoder.zero_grad()
    loss.backward()
    return torch.cat([p.grad.flatten() for p in encoder.parameters() if p.grad is not None])


@pytest.mark.parametrize(("name", "n"), [("inbook+generative", 1024), ("reward", 70)])
def test_the_cached_gradient_is_the_plain_one(encoder, name, n):
    columns, loss = made_up_columns(n), LOSSES[name]
    plain = [encoder.projection(encoder.pooled(encoder.tokens(t, side))) for side, t in columns]
    expected = gradient(encoder, loss(*plain))
    kept = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t):
        cached = Objective(encoder, columns, loss, 50)(torch.arange(n))["loss"]
    # No activation of a token is held until the backward pass.
    assert max(tensor.ndim for tensor in kept) == 2
    assert expected.abs().max() > 0.01
    torch.testing.assert_close(gradient(encoder, cached), expected, rtol=1e-3, atol=1e-4)


def test_the_second_pass_draws_the_same_dropout(encoder, monkeypatch):
    def seeded():
        torch.manual_seed(0)
        objective = Objective(encoder, made_up_columns(12), LOSSES["generative"], 5).train()
        return gradient(encoder, objective(torch.arange(12))["loss"])

    cached = seeded()
    monkeypatch.setattr("witbench.finetune.rankers.encoders.checkpoint", lambda f, x, **_: f(x))
    torch.testing.assert_close(cached, seeded())


def test_a_frozen_encoder_gives_the_same_loss_and_only_its_projection_learns(encoder):
    given, batch = (encoder, made_up_columns(9), LOSSES["generative"], 4), torch.tensor([7, 2, 5])
    frozen = FrozenObjective(*given)
    torch.testing.assert_close(frozen(batch), Objective(*given)(batch))
    assert list(frozen.state_dict()) == ["projection.weight", "projection.bias"]


def test_a_saved_ranker_gives_the_vectors_that_were_trained(encoder, home):
    texts = ["Why so?", "Just so, and no more."]
    with torch.no_grad():
        for parameter in encoder.projection.parameters():
            parameter.normal_()
        trained = encoder.projection(encoder.read(texts, "suffix", 8))
    encoder.save(home / "checkpoints" / "saved")
    loaded = load_ranker("saved", str(home)).suffixes(texts)
    torch.testing.assert_close(torch.tensor(loaded), trained, rtol=1e-4, atol=1e-4)
