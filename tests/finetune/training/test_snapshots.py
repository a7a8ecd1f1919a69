import json

import pytest
import torch
from safetensors.torch import load_file

from witbench.finetune.training import snapshots
from witbench.harness.models.hub import weight_files
from witbench.harness.models.manifest import load_manifest


@pytest.fixture
def train(witbench, save_model, made_up_jokes):
    save_model()

    def run(name, *changes):
        settings = ["batch_size=8", "learning_rate=0.01", "schedule=constant", "warmup=0", *changes]
        options = [word for setting in settings for word in ("--set", setting)]
        common = ["--base", "tiny", "--data", made_up_jokes, "--name", name, "--json"]
        return witbench("train", "mistral-lora", *common, *options)

    return run


@pytest.mark.parametrize("rank", [2, 0])
def test_each_step_is_a_checkpoint_with_the_weights_of_that_step(train, evaluate, home, rank):
    status, _, errors = train("kept", f"rank={rank}", "keep_checkpoints=true", "max_steps=10")
    assert status == 0, errors
    steps = {
        load_manifest(folder).outcome["step"]: folder
        for folder in (home / "checkpoints" / "kept").glob("checkpoint-*")
    }
    assert (len(steps), max(steps)) == (3, 10)
    first = steps[min(steps)]
    assert not {path.suffix for path in first.iterdir()} - {".json", ".safetensors"}
    outcome = json.loads(train("short", f"rank={rank}", f"max_steps={min(steps)}")[1])["outcome"]
    assert not list((home / "checkpoints" / "short").glob("checkpoint-*"))
    assert load_manifest(first).outcome["validation_loss"] == outcome["validation_loss"]
    torch.testing.assert_close(
        *(load_file(*weight_files(folder)) for folder in (first, home / "checkpoints" / "short"))
    )
    (sample,) = evaluate(f"local/kept/{first.name}", limit=1, max_tokens=2).samples
    assert sample.output.metadata["prompt_form"] == "{setup}\nPunchline:"


def test_no_step_is_lost_to_an_interruption(train, home, monkeypatch):
    take, taken = snapshots.take, []

    def interrupt(state, *others):
        taken.append(state.name)
        if len(taken) == 2:
            raise KeyboardInterrupt
        take(state, *others)

    monkeypatch.setattr(snapshots, "take", interrupt)
    assert [train("kept", "keep_checkpoints=true", "max_steps=10")[0] for _ in "12"] == [130, 0]
    kept = {path.name for path in (home / "checkpoints" / "kept").glob("checkpoint-*")}
    assert (kept, len(kept)) == (set(taken), 3)


def test_a_direct_translator_keeps_steps_with_its_added_letters(
    witbench, save_seq2seq, translate, home
):
    save_seq2seq("tiny")
    common = ["--base", "tiny", "--data", "starter-train", "--set", "keep_checkpoints=true"]
    short = ["--set", "max_steps=1", "--set", "max_examples=4", "--set", "max_validation=2"]
    assert "Leave out `keep_checkpoints`" in witbench("train", "t5-3step", *common)[2]
    status, _, errors = witbench("train", "mt5-direct", *common, *short, "--name", "kept")
    assert status == 0, errors
    (sample,) = translate("local/kept/checkpoint-1", limit=1, max_tokens=2).samples
    assert not sample.output.metadata["missing_letters"]
    assert sample.output.metadata["note"] == ""
