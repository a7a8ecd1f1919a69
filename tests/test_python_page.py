"""The examples of docs/python.md run as they stand, on a tiny random model."""

import re
import shlex
from pathlib import Path

import datasets
import pytest
from transformers import Trainer, TrainingArguments

from witbench.harness import workspace
from witbench.harness.models.manifest import load_manifest

PAGE = (Path(__file__).parent.parent / "docs" / "python.md").read_text("utf-8")
EXAMPLES = re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.fixture
def example(home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setattr(workspace, "STARTED_IN", home)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", home / "datasets")

    def run(holding, **names):
        (code,) = [each for each in EXAMPLES if holding in each]
        assert len(code.splitlines()) <= 15
        exec(code, names)
        return names

    return run


def test_scores_and_runs(example, capsys):
    names = example("score(")
    assert (len(names["scored"]), len(names["run"])) == (2, 8)
    assert re.search(rf"control/reference +{names['run'].wit.mean()}", capsys.readouterr().out)


def test_watching_a_trainer(example, tiny_model, tokenizer):
    # It ends every joke at once, which keeps 128 answers cheap.
    model = tiny_model()
    model.generation_config.eos_token_id = list(range(len(tokenizer)))
    rows = [{"input_ids": [3, 4, 5], "labels": [3, 4, 5]}]
    args = TrainingArguments("run", use_cpu=True, max_steps=1)
    trainer = Trainer(model, args, train_dataset=rows, processing_class=tokenizer)
    example("JokeCallback", trainer=trainer)
    assert [entry["step"] for entry in trainer.state.log_history if "jokes/wit" in entry] == [0, 1]


def test_training_against_a_scorer(example, save_model, home):
    save_model("mine")
    trainer = example("GRPO", setups=["Why did the baker stop working?"])["trainer"]
    assert 0 <= trainer.state.log_history[-1]["rewards/wit/mean"] <= 1
    assert load_manifest(home / "checkpoints" / "grpo").optimised_against == ["wit", "success"]


@pytest.mark.parametrize("chat", [False, True])
def test_training_on_votes(chat, example, save_model, write_csv, witbench, tokenizer, monkeypatch):
    template = "{% for m in messages %}{{ m.role }}:{{ m.content }}</s>{% endfor %}"
    template += "{% if add_generation_prompt %}assistant:{% endif %}"
    monkeypatch.setattr(tokenizer, "chat_template", template)
    save_model("mine")
    sides = {"model_a": "x", "text_a": "Good.", "model_b": "y", "text_b": "Poor.", "winner": "a"}
    votes = write_csv([{"setup": f"Why {n}?", **sides} for n in "ab"], "votes.csv")
    assert witbench("ratings", "import", votes, "--scale", "pairwise")[0] == 0
    command = shlex.split(re.search("^witbench (ratings pairs.*)", PAGE, re.MULTILINE)[1])
    assert witbench(*command, *["--chat"] * chat)[0] == 0
    trainer = example("DPO")["trainer"]
    assert "Good." in tokenizer.decode(trainer.train_dataset[0]["chosen_ids"])
    assert trainer.state.log_history[-1]["train_loss"] < 0.6931
