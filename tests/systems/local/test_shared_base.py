import gc
import weakref

import inspect_ai
import pytest
import torch
from inspect_ai.model import get_model
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from witbench.harness.models import base_cache
from witbench.harness.models.checkpoints import find_checkpoint
from witbench.systems.engine import loading
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.settings import Decoding, Request

CPU = torch.device("cpu")


@pytest.fixture
def loaded(monkeypatch):
    """A weak reference to each full model that was read from disk."""
    models, load = [], loading.load_model

    def spy(*arguments, **options):
        model = load(*arguments, **options)
        models.append(weakref.ref(model))
        return model

    base_cache.release()
    monkeypatch.setattr(loading, "load_model", spy)
    return models


@pytest.fixture
def adapter(home):
    def save(name, base, seed, **changes):
        torch.manual_seed(seed)
        config = LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False, **changes)
        model = get_peft_model(AutoModelForCausalLM.from_pretrained(base), config)
        for weight in model.parameters():
            if weight.requires_grad:
                weight.data.normal_(std=0.2)
        model.save_pretrained(home / "checkpoints" / name)
        return find_checkpoint(name)

    return save


@pytest.mark.parametrize("architecture", ["mistral", "gpt2"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_adapters_in_turn_load_their_base_once_and_decode_as_after_a_fresh_load(
    save_model, adapter, loaded, tokenizer, architecture, dtype
):
    base = save_model(architecture=architecture)
    adapters = [adapter(f"a{seed}", base, seed) for seed in range(3)]

    def decoded(load, checkpoint):
        engine = Engine(load(checkpoint, CPU, dtype), tokenizer)
        requests = [Request((1, 50, 60 + n), n) for n in range(4)]
        return tuple(engine.generate(requests, Decoding(max_new_tokens=6)))

    shared = [decoded(loading.load_sharing_base, one) for one in adapters]
    assert len(loaded) == 1
    assert shared == [decoded(loading.load_model, one) for one in adapters]
    assert len(set(shared)) == 3


def test_an_adapter_that_changes_its_base_leaves_no_trace(save_model, adapter, loaded):
    base = save_model(architecture="gpt2")
    plain, biased = adapter("plain", base, 0), adapter("biased", base, 1, bias="all")
    before, _, after = (
        {k: w.clone() for k, w in model.state_dict().items()}
        for one in (plain, biased, plain)
        for model in [loading.load_sharing_base(one, CPU, torch.float32)]
    )
    torch.testing.assert_close(after, before, rtol=0, atol=0)


def test_a_large_base_is_never_held_twice(save_model, adapter, loaded, monkeypatch):
    monkeypatch.setattr(loading, "MAX_BASE_COPY_BYTES", 0)
    tuned = adapter("tuned", save_model(), 0)
    model = loading.load_sharing_base(tuned, CPU, torch.bfloat16)
    own = {weight.data_ptr() for name, weight in model.named_parameters() if "lora_" not in name}
    assert own == {weight.data_ptr() for weight in loaded[0]().parameters()}
    assert loading.load_sharing_base(tuned, CPU, torch.float32) is loaded[1]()
    gc.collect()
    assert [model() for model in loaded] == [None, None]


def test_runs_share_a_base_until_it_changes(save_model, adapter, loaded, outputs):
    base = save_model()
    for seed in range(2):
        adapter(f"a{seed}", base, seed)
    first, second = (outputs(f"local/a{seed}", max_tokens=4) for seed in range(2))
    assert first != second
    assert len(loaded) == 1
    save_model(seed=1)
    assert outputs("local/a0", max_tokens=4) != first
    assert [model() is None for model in loaded] == [True, False]


def test_models_evaluated_in_turn_are_not_all_held(save_model, loaded, few_jokes):
    models = [get_model(f"local/{save_model(f'm{n}', seed=n)}", memoize=False) for n in range(3)]
    options = {"data": few_jokes, "scorers": "none"}
    logs = inspect_ai.eval(
        "witbench/punchline", models, task_args=options, max_tasks=1, max_tokens=2
    )
    assert [log.status for log in logs] == ["success"] * 3
    assert [model() is None for model in loaded] == [True, True, False]
