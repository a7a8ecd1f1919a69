import json

import pytest
import torch
from matplotlib.image import imread
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments

from witbench.harness.gate.sweeping import points_of
from witbench.harness.models import base_cache
from witbench.systems.engine import loading


@pytest.fixture
def sweep(witbench, few_jokes):
    def run(name, *more):
        options = ["-T", f"data={few_jokes}", "-T", "scorers=chrf", "--set", "max_tokens=6"]
        status, out, err = witbench("sweep", name, "--metric", "chrf", "--json", *options, *more)
        return status, json.loads(out) if out else err

    return run


@pytest.fixture
def trained_elsewhere(save_model, home):
    torch.manual_seed(0)
    model = get_peft_model(
        AutoModelForCausalLM.from_pretrained(save_model()),
        LoraConfig(r=2, target_modules="all-linear"),
    )
    arguments = TrainingArguments(
        home / "elsewhere", max_steps=12, save_steps=4, learning_rate=0.1, use_cpu=True
    )
    rows = [{"input_ids": [1, 50, 60, 70], "labels": [1, 50, 60, 70]}] * 8
    Trainer(model, arguments, train_dataset=rows).train()
    return home / "elsewhere"


def test_a_trainers_folder_is_swept_in_order_on_one_load_of_the_base(
    trained_elsewhere, sweep, home, monkeypatch
):
    loads, load = [], loading.load_model
    monkeypatch.setattr(loading, "load_model", lambda *a, **k: loads.append(a) or load(*a, **k))
    base_cache.release()
    status, report = sweep(trained_elsewhere)
    scores = {point["step"]: point["figures"]["chrf"]["value"] for point in report["steps"]}
    assert (status, list(scores), len(loads)) == (0, [4, 8, 12], 1)
    assert len(set(scores.values())) == 3
    assert report["best_step"] == max(scores, key=scores.get)
    assert imread(home / "results" / "elsewhere-punchline-sweep.png").std() > 0
    (trained_elsewhere / "checkpoint-8" / "adapter_model.safetensors").write_bytes(b"half")
    status, again = sweep(trained_elsewhere)
    assert (status, again["notes"]) == (2, ["Not run: step 8."])
    assert [p["figures"] for p in again["steps"]] == [p["figures"] for p in report["steps"][::2]]
    assert len(list(home.glob("logs/*/*.eval"))) == 3


def test_a_run_of_witbench_is_swept_by_its_name(save_model, made_up_jokes, witbench, sweep):
    recipe = ["mistral-lora", "--size", "small", "--name", "run", "--data", made_up_jokes]
    settings = ["--set", "keep_checkpoints=true", "--set", "evaluations_per_epoch=2"]
    assert witbench("train", *recipe, "--base", save_model(), *settings)[0] == 0
    status, report = sweep("local/run", "--limit", "2")
    assert status == 0
    assert len(report["steps"]) >= 2


def test_a_folder_without_steps_is_refused(save_model, sweep):
    save_model()
    assert "keep_checkpoints=true" in sweep("tiny")[1]
    assert "no training run" in sweep("absent")[1]


def test_the_best_step_of_a_fault_is_its_lowest_and_close_ones_are_not_called_worse(simulated):
    toxic = {10: 60, 20: 10, 30: 12}
    profiles = {
        s: simulated(toxicity=(torch.arange(100) < n)[None].numpy()) for s, n in toxic.items()
    }
    points = points_of(profiles, "toxicity")
    assert [(point.p is None, point.worse) for point in points] == [
        (False, True),
        (True, False),
        (False, False),
    ]
