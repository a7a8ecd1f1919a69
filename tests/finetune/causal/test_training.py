import json
import sys

import pytest
import torch
from safetensors.torch import load_file

from witbench.finetune.causal.training import AnswerTrainer, collate, encode
from witbench.finetune.training import fitting
from witbench.harness.data.jokes import Joke
from witbench.harness.data.splits import split_of
from witbench.harness.models.manifest import load_manifest, load_training_data
from witbench.systems.local.prompts import Prompter
from witbench.tasks.punchline import to_items


@pytest.fixture
def train(witbench, save_model, made_up_jokes):
    save_model()

    def run(name, *changes):
        settings = ["batch_size=8", "learning_rate=0.01", "dtype=float32", *changes]
        options = [word for setting in settings for word in ("--set", setting)]
        common = ["--base", "tiny", "--data", made_up_jokes, "--name", name, "--json"]
        return witbench("train", "mistral-lora", *common, *options)

    return run


def test_only_the_punchline_and_its_end_are_learnt(tokenizer, tiny_model, home):
    from transformers import TrainingArguments

    jokes = [Joke("1", "Why so?", "Just so."), Joke("2", "And what, then?", "Then nothing at all.")]
    prompter = Prompter(tokenizer, "{setup}\nPunchline:")
    examples = [encode(prompter, item) for item in to_items(jokes)]
    assert tokenizer.decode(examples[0]["input_ids"]) == "<s>Why so?\nPunchline: Just so.</s>"
    assert tokenizer.decode([t for t in examples[0]["labels"] if t >= 0]) == " Just so.</s>"
    model, batch = tiny_model(), collate(examples)
    trainer = AnswerTrainer(model, TrainingArguments(str(home), use_cpu=True, report_to="none"))
    torch.testing.assert_close(trainer.compute_loss(model, batch), model(**batch).loss)


@pytest.mark.parametrize("rank", [2, 0])
def test_a_trained_checkpoint_is_run_with_its_own_prompt(train, evaluate, home, rank):
    status, output, errors = train("tuned", f"rank={rank}")
    assert status == 0, errors
    folder = home / "checkpoints" / "tuned"
    assert (folder / "loss.png").stat().st_size > 1000
    assert (folder / "adapter_config.json").exists() == bool(rank)
    jokes = load_training_data(load_manifest(folder).training_data)
    assert len(jokes) == json.loads(output)["rows"]["train"]
    assert {split_of(joke.setup) for joke in jokes} == {"train"}
    (sample,) = evaluate("local/tuned", limit=1, max_tokens=2).samples
    assert sample.output.metadata["prompt_form"] == "{setup}\nPunchline:"


def test_an_interrupted_run_resumes_to_the_same_weights(train, home, monkeypatch):
    def interrupt(self, args, state, control, **_):
        if state.global_step == 7:
            raise KeyboardInterrupt

    train("whole")
    with monkeypatch.context() as patch:
        patch.setattr(fitting._Progress, "on_step_end", interrupt)
        assert train("resumed")[0] == 130
    assert not (home / "checkpoints" / "resumed").exists()
    assert "Resuming from step" in train("resumed")[2]
    whole, resumed = (
        load_file(home / "checkpoints" / name / "adapter_model.safetensors")
        for name in ("whole", "resumed")
    )
    torch.testing.assert_close(resumed, whole)


def test_the_best_state_is_kept_when_later_ones_are_worse(train, home):
    wild = (
        "rank=32",
        "learning_rate=0.02",
        "schedule=constant",
        "warmup=0",
        "epochs=8",
        "evaluations_per_epoch=1",
    )
    outcome = json.loads(train("long", *wild)[1])["outcome"]
    assert outcome["best_step"] < outcome["steps"]
    train("short", *wild, f"max_steps={outcome['best_step']}")
    long, short = (
        load_file(home / "checkpoints" / name / "adapter_model.safetensors")
        for name in ("long", "short")
    )
    torch.testing.assert_close(long, short)


def test_a_checkpoint_trained_on_the_items_gets_no_rank(train, evaluate, witbench, made_up_jokes):
    train("tuned", "max_steps=1")
    evaluate("local/tuned", options={"data": made_up_jokes, "scorers": "success,copying"}, limit=9)
    ((row,),) = (
        board["rows"]
        for board in json.loads(witbench("leaderboard", "--no-controls", "--json")[1])["boards"]
    )
    assert (row["rank"], row["note"][:10]) == (None, "trained on")


def test_nothing_is_overwritten_and_bad_settings_are_named(train):
    assert "exists" in train("tiny")[2]
    assert "rnak: unknown setting" in train("other", "rnak=2")[2]


def test_a_missing_extra_is_named_before_the_base_is_fetched(witbench, monkeypatch):
    monkeypatch.setitem(sys.modules, "bitsandbytes", None)
    assert "pip install bitsandbytes" in witbench("train", "saiga-gemma")[2]
