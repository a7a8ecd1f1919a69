import random

import pytest
import torch
from transformers import DataCollatorForSeq2Seq

from witbench.finetune.training.batch_order import LikeLengths
from witbench.finetune.training.fitting import FitSettings, fit
from witbench.finetune.training.job import Folders


def test_the_micro_batch_does_not_change_a_seq2seq_update(tiny_seq2seq, tokenizer, tmp_path):
    draws = random.Random(0)
    examples = [
        {key: draws.sample(range(3, 99), draws.randint(1, 9)) for key in ("input_ids", "labels")}
        for _ in range(14)
    ]

    def weights(micro_batch):
        model = tiny_seq2seq("marian", len(tokenizer))
        for module in model.modules():
            if isinstance(getattr(module, "dropout", None), float):
                module.dropout = 0.0
        settings = FitSettings(
            **dict.fromkeys(("name", "base", "data"), "x"),
            epochs=1,
            learning_rate=0.01,
            schedule="constant",
            batch_size=8,
            micro_batch=micro_batch,
            evaluations_per_epoch=1,
            dtype="float32",
        )
        folders = Folders(tmp_path, tmp_path / str(micro_batch))
        collate = DataCollatorForSeq2Seq(tokenizer)
        fit(model, (examples, examples[:2]), collate, settings, folders, base_weights="")
        return model.model.decoder.layers[0].fc1.weight

    torch.testing.assert_close(weights(8), weights(2), atol=1e-4, rtol=0)


def test_batches_are_of_like_length_but_do_not_run_from_long_to_short():
    torch.manual_seed(0)
    order = torch.tensor(list(LikeLengths([(n,) for n in range(802)], 4)))
    assert sorted(order.tolist()) == list(range(802))
    batches = order[:800].view(-1, 4).float()
    assert batches.std(dim=1).mean() < 10
    assert (batches.mean(dim=1).diff() < 0).float().mean() == pytest.approx(0.5, abs=0.1)
