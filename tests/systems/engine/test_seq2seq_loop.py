import random
from types import MappingProxyType

import pytest
import torch

from witbench.harness.errors import UserError
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.settings import Decoding, Request

VOCABULARY = 12
"""So few tokens that rows end at many different lengths."""


class Digits:
    eos_token_id, unk_token_id = 1, None
    added_tokens_decoder, all_special_tokens, all_special_ids = MappingProxyType({}), (), ()

    def decode(self, tokens, **_):
        return " ".join(map(str, tokens))


def sources(count=40):
    draws = random.Random(0)
    return [(*draws.choices(range(2, VOCABULARY), k=draws.randint(1, 15)), 1) for _ in range(count)]


@pytest.mark.parametrize("architecture", ["t5", "mt5", "marian"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"num_beams": 3},
        {"repetition_penalty": 5.0, "no_repeat_ngram_size": 1, "min_new_tokens": 2},
        {"num_beams": 2, "no_repeat_ngram_size": 2, "min_new_tokens": 3},
    ],
)
def test_outputs_are_those_of_generate_on_one_source_at_a_time(
    tiny_seq2seq, architecture, settings
):
    models = [tiny_seq2seq(architecture, VOCABULARY) for _ in range(2)]
    for model in models:
        model.generation_config.bad_words_ids = [[0]]
    stock, prompts = models[0], sources(16)
    expected = [
        stock.generate(torch.tensor([prompt]), max_new_tokens=10, **settings)[0, 1:].tolist()
        for prompt in prompts
    ]
    decoding = Decoding(temperature=0, max_new_tokens=10, **settings)
    done = Engine(models[1], Digits()).generate([Request(p, 0) for p in prompts], decoding)
    assert [list(completion.tokens) for completion in done] == expected


def test_samples_do_not_depend_on_the_batching(tiny_seq2seq):
    requests = [Request(prompt, seed) for seed, prompt in enumerate(sources() * 2)]
    decoding = Decoding(temperature=20, max_new_tokens=12)
    together, alone = (
        Engine(tiny_seq2seq("t5", VOCABULARY), Digits(), max_rows=rows).generate(requests, decoding)
        for rows in (512, 1)
    )
    assert together == alone
    assert len({len(completion.tokens) for completion in together}) > 4


def test_beams_are_refused_where_they_cannot_be_honoured(tiny_model, tokenizer):
    with pytest.raises(ValueError, match="does not sample"):
        Decoding(num_beams=2)
    with pytest.raises(UserError, match="seq2seq"):
        Engine(tiny_model(), tokenizer).generate([], Decoding(num_beams=2, temperature=0))
