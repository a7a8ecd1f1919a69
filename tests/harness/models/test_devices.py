from types import SimpleNamespace

import pytest
import torch

from witbench.finetune.causal import training
from witbench.finetune.training import launching
from witbench.harness.errors import UserError
from witbench.harness.models import devices
from witbench.harness.models.recipes import recipes
from witbench.systems.engine import fast_loop, loading
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.settings import Decoding, Request


@pytest.fixture
def old_gpu(monkeypatch):
    """A simulated GPU of 24 GB with no bfloat16."""
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    card = SimpleNamespace(total_memory=24 * 10**9)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: card)
    monkeypatch.setattr(training, "pick_device", lambda _: torch.device("cuda"))
    return card


def test_an_accelerator_holds_a_model_in_16_bits(old_gpu):
    gpu, mac = torch.device("cuda"), torch.device("mps")
    assert devices.pick_dtype(gpu, None, "mistral") == torch.float16
    assert devices.pick_dtype(gpu, None, "gemma2") == devices.pick_dtype(mac) == torch.bfloat16
    for recipe, dtype in (("mistral-lora", torch.bfloat16), ("mistral-full", torch.float32)):
        assert training.Settings(**recipes()[recipe].sizes["paper"]).placement[1] == dtype


def test_an_overflow_is_an_error_and_not_an_output(tiny_model, tokenizer):
    model = tiny_model().half()
    model.model.norm.weight.data.fill_(60_000)
    with pytest.raises(UserError, match="overflows float16"):
        Engine(model, tokenizer).generate([Request((1, 50), 0)], Decoding())


@pytest.mark.parametrize(
    ("where", "remedy"),
    [
        ((loading.AutoConfig, "from_pretrained"), "smaller model"),
        ((fast_loop, "decode"), "batch_size"),
    ],
)
def test_running_out_of_memory_is_named(save_model, evaluate, monkeypatch, where, remedy):
    def fail(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    save_model()
    monkeypatch.setattr(*where, fail)
    message = evaluate("local/tiny", limit=1).error.message
    assert "ran out of memory" in message and remedy in message


def test_a_full_fine_tune_that_cannot_fit_says_how_to_shard_it(old_gpu, witbench, save_model):
    status, _, errors = witbench("train", "mistral-full")
    said = " ".join(errors.split())
    assert status == 2
    assert "116 GB" in said
    assert "fsdp.yaml --num_processes 8 --no_python witbench train mistral-full" in said

    recipe = recipes()["mistral-full"]
    settings = training.Settings(**recipe.sizes["paper"] | {"base": str(save_model())})
    assert launching.check_launch(recipe, settings) is False
    old_gpu.total_memory = 100_000
    with pytest.raises(UserError, match="Shard it"):
        launching.check_launch(recipe, settings)
