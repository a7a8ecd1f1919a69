import copy
import random

import pytest
import torch

from witbench.systems.engine import fast_loop
from witbench.systems.engine.attention import ARCHITECTURES
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.settings import Decoding, Request

QUIRKS = {
    "mistral": {"sliding_window": 9},
    "gemma2": {"sliding_window": 9, "attn_logit_softcapping": 2.0, "query_pre_attn_scalar": 5},
    "gpt2": {"scale_attn_by_inverse_layer_idx": True},
}
GENERAL = ["bloom", "gpt_neox"]


def requests(shared=6, count=14):
    """Ragged prompts that share a prefix, branch like a tree, repeat, and contain each other."""
    draw = random.Random(0)
    prefix = [draw.randrange(3, 400) for _ in range(shared)]
    tails = [[draw.choice([5, 6, 7]) for _ in range(draw.randint(1, 12))] for _ in range(count)]
    tails += [tails[0], [*tails[1], 9]]
    return [Request((*prefix, *tail), seed) for seed, tail in enumerate(tails)]


def transformers_greedy(model, request, **settings):
    prompt = torch.tensor([request.prompt])
    output = model.generate(prompt, attention_mask=torch.ones_like(prompt), **settings)
    return tuple(output[0, prompt.shape[1] :].tolist())


def with_many_endings(model):
    model.generation_config.eos_token_id = [2, *range(20, 400, 12)]
    return model


@pytest.mark.parametrize("shared", [0, 6])
@pytest.mark.parametrize("architecture", [*sorted(ARCHITECTURES), *GENERAL])
def test_greedy_equals_transformers(architecture, shared, tiny_model, tokenizer):
    model = with_many_endings(tiny_model(architecture, **QUIRKS.get(architecture, {})))
    expected = [transformers_greedy(model, r, max_new_tokens=14) for r in requests(shared)]
    engine = Engine(model, tokenizer)
    got = engine.generate(requests(shared), Decoding(temperature=0, max_new_tokens=14))
    assert engine.is_fast == (architecture not in GENERAL)
    assert [completion.tokens for completion in got] == expected


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
@pytest.mark.parametrize(
    "setting",
    [
        {"repetition_penalty": 1.6},
        {"no_repeat_ngram_size": 1},
        {"no_repeat_ngram_size": 2},
        {"min_new_tokens": 20},
    ],
)
def test_settings_equal_transformers(setting, architecture, tiny_model, tokenizer):
    # Tied embeddings make a random model repeat itself, and untied ones make it end early.
    tied = "min_new_tokens" not in setting
    model = with_many_endings(tiny_model(architecture, tie_word_embeddings=tied))
    plain = [transformers_greedy(model, r, max_new_tokens=24) for r in requests()]
    expected = [transformers_greedy(model, r, max_new_tokens=24, **setting) for r in requests()]
    decoding = Decoding(temperature=0, max_new_tokens=24, **setting)
    got = Engine(model, tokenizer).generate(requests(), decoding)
    assert [completion.tokens for completion in got] == expected != plain


def test_a_seed_gives_the_same_output_whatever_the_batching(tiny_model, tokenizer, monkeypatch):
    model, decoding = with_many_endings(tiny_model()), Decoding(max_new_tokens=20, top_p=0.9)
    together = Engine(copy.deepcopy(model), tokenizer).generate(requests(), decoding)
    alone = Engine(copy.deepcopy(model), tokenizer, max_rows=1).generate(requests(), decoding)
    monkeypatch.setattr(fast_loop, "PREFILL_CELLS", 5)
    backwards = Engine(model, tokenizer, max_rows=5).generate(requests()[::-1], decoding)
    assert together == alone == backwards[::-1]
    assert len({completion.tokens for completion in together}) == len(together)
    assert len({len(completion.tokens) for completion in together}) > 4


def test_bfloat16_repeats_whatever_the_order_of_arrival(tiny_model, tokenizer):
    engine = Engine(tiny_model().bfloat16(), tokenizer, max_rows=5)
    decoding = Decoding(max_new_tokens=20)
    assert (
        engine.generate(requests(), decoding) == engine.generate(requests()[::-1], decoding)[::-1]
    )


def test_each_distinct_token_is_computed_once(tiny_model, tokenizer):
    engine, seen = Engine(with_many_endings(tiny_model()), tokenizer), []
    embedding = engine.model.get_input_embeddings()
    embedding.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0].numel()))
    completions = engine.generate(requests(), Decoding(max_new_tokens=20))
    prefixes = {r.prompt[:end] for r in requests() for end in range(1, len(r.prompt) + 1)}
    assert sum(seen) == len(prefixes) + sum(len(c.tokens) - 1 for c in completions)


def test_the_memory_budget_limits_the_rows(tiny_model, tokenizer):
    engine, rows = Engine(tiny_model(), tokenizer, budget_bytes=50_000), []
    head = engine.model.lm_head
    head.register_forward_hook(lambda _, inputs, __: rows.append(inputs[0].shape[1]))
    engine.generate(requests(), Decoding(max_new_tokens=10))
    assert 1 < max(rows) <= 4


def test_a_stop_string_ends_the_text_and_is_removed(tiny_model, tokenizer):
    engine = Engine(tiny_model(), tokenizer)
    (free,) = engine.generate(requests()[:1], Decoding(max_new_tokens=40))
    stop = next(letter for letter in free.text[8:] if letter.isascii() and letter.isalpha())
    (cut,) = engine.generate(requests()[:1], Decoding(max_new_tokens=40, stop=("never seen", stop)))
    assert (free.ending, cut.ending) == ("max_tokens", "stop")
    assert cut.text == free.text.partition(stop)[0]
    assert len(cut.tokens) < len(free.tokens)


@pytest.mark.parametrize("architecture", ["gpt2", "gpt_neox"])
def test_the_context_limit_affects_only_the_long_prompts(architecture, tiny_model, tokenizer):
    engine = Engine(tiny_model(architecture, max_position_embeddings=32), tokenizer)
    asked = [Request((5,) * length, 0) for length in (40, 30, 3)]
    got = engine.generate(asked, Decoding(max_new_tokens=8, min_new_tokens=8))
    assert [(len(c.tokens), c.ending) for c in got] == [
        (0, "model_length"),
        (2, "model_length"),
        (8, "max_tokens"),
    ]
