"""What `witbench train` does around any trainer."""

import json
import resource

import pytest
import torch

from witbench.finetune.causal import training
from witbench.finetune.training.staging import staged
from witbench.harness.models.manifest import learnt_from, load_manifest


@pytest.fixture
def train(witbench, save_model, made_up_jokes):
    save_model()

    def run(name, *more, base="tiny", data=made_up_jokes):
        common = ["--base", base, "--data", data, "--name", name, "--set=max_steps=1", "--json"]
        return witbench("train", "mistral-full", *common, *more)

    return run


# The first stops safetensors at the weights, and the second torch at the optimiser's state.
@pytest.mark.parametrize("room", [100_000, 250_000])
def test_a_full_disk_is_named_and_leaves_no_checkpoint(train, home, room):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        status, _, errors = train("tuned")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, "no room" in errors, "Traceback" in errors) == (2, True, False)
    assert not (home / "checkpoints" / "tuned").exists()
    assert train("tuned")[0] == 0
    assert sorted(path.name for path in (home / "checkpoints").iterdir()) == ["tiny", "tuned"]
    assert len({path.stat().st_mode for path in (home / "checkpoints" / "tuned").iterdir()}) == 1


def test_a_full_gpu_names_the_setting_to_lower(train, monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    monkeypatch.setattr(training, "train", fail)
    assert "Lower `micro_batch`" in train("tuned")[2]


def test_a_second_training_of_one_name_leaves_the_first_alone(train, home):
    with staged("tuned") as folders:
        (folders.checkpoint / "weights").write_text("first")
        assert "is being trained" in train("tuned")[2]
        (folders.checkpoint / "witbench.json").write_text("{}")
    assert (home / "checkpoints" / "tuned" / "weights").read_text() == "first"


def test_a_checkpoint_answers_for_what_its_base_learnt(train, write_csv, home):
    first = home / "checkpoints" / "first"
    train(first.name)
    load_manifest(first).model_copy(update={"optimised_against": ["success"]}).save(first)
    others = write_csv([{"setup": f"Lot {n}?", "punchline": f"Sold{n} a{n}."} for n in range(20)])
    second = json.loads(train("second", base=first.name, data=others)[1])
    learnt, inherited = (learnt_from(load_manifest(f)) for f in (first.with_name("second"), first))
    assert learnt[: len(inherited)] == inherited
    assert len(learnt) == len(inherited) + second["rows"]["train"]
    assert second["optimised_against"] == ["success"]


def test_a_blank_or_endless_setting_is_refused(train):
    assert "Bad settings. data" in train("tuned", data="")[2]
    assert "Bad settings. epochs" in train("tuned", "--set=epochs=inf")[2]
