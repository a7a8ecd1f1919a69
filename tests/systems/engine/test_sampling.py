import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from witbench.systems.engine.rows import BatchRow, Writer
from witbench.systems.engine.sampling import choose, token_weights
from witbench.systems.engine.settings import Decoding, Request


def transformers_probabilities(logits, decoding):
    logits = TemperatureLogitsWarper(decoding.temperature)(None, logits)
    if decoding.top_k:
        logits = TopKLogitsWarper(decoding.top_k)(None, logits)
    return TopPLogitsWarper(decoding.top_p)(None, logits).softmax(dim=-1)


@given(
    seed=st.integers(0, 99),
    temperature=st.sampled_from([0.3, 1.0, 1.7]),
    top_k=st.sampled_from([0, 1, 40, 9000]),
    top_p=st.sampled_from([0.01, 0.25, 0.9, 0.99, 1.0]),
)
def test_probabilities_equal_transformers(seed, temperature, top_k, top_p):
    decoding = Decoding(temperature=temperature, top_k=top_k, top_p=top_p)
    noise = torch.randn(4, 5000, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    logits = noise * torch.tensor([[0.1], [1], [3], [9]])
    weights = token_weights(logits.clone(), decoding)
    expected = transformers_probabilities(logits, decoding)
    torch.testing.assert_close(weights / weights.sum(-1, keepdim=True), expected)


@pytest.mark.parametrize("vocabulary", [2, 30, 36, 41])
@pytest.mark.parametrize("settings", [{}, {"temperature": 0.7, "top_k": 20, "top_p": 0.9}])
def test_draws_follow_the_distribution(vocabulary, settings):
    decoding, draws = Decoding(**settings), 20_000
    logits = torch.randn(1, vocabulary, generator=torch.Generator().manual_seed(2)) * 0.7
    expected = transformers_probabilities(logits.double(), decoding)[0].numpy() * draws
    streams = [np.random.default_rng(0)] * draws
    counts = np.bincount(choose(logits.repeat(draws, 1), decoding, streams), minlength=vocabulary)
    assert not counts[expected == 0].any()
    assert chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 0.001


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"single_line": True}, "\n\nOne line."),
        ({"stop": ("e l",)}, "\n\nOn"),
        ({"stop": ("\n",)}, ""),
        ({"stop": ("\n",), "min_new_tokens": 3}, "\n\nOne line. "),
        ({}, "\n\nOne line. \nAnother."),
    ],
)
def test_where_the_text_ends(settings, expected, tokenizer):
    writer = Writer(tokenizer, (2,), 100, Decoding(temperature=0, **settings))
    row = BatchRow(Request((1,), 0))
    script = iter([*tokenizer("\n\nOne line. \nAnother.").input_ids[1:], 2])
    while row.completion is None:
        writer.extend([row], torch.eye(len(tokenizer))[[next(script)]])
    assert (row.completion.text, row.completion.ending) == (expected, "stop")
