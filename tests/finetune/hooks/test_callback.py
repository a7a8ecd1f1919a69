import json
import random

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import Trainer, TrainerCallback, TrainingArguments

from witbench.finetune import JokeCallback
from witbench.finetune.hooks import callback
from witbench.finetune.hooks.sampling import Sampler
from witbench.harness import evaluate
from witbench.harness.errors import UserError
from witbench.scorers import diversity
from witbench.tasks.open_joke import OPEN_JOKE
from witbench.tasks.punchline import PUNCHLINE

CHAT = "{% for m in messages %}{{ m.role }}: {{ m.content }}</s>{% endfor %}assistant:"
EARLY_ENDS = list(range(50))


class Listener(TrainerCallback):
    """It stands where TensorBoard's callback does: before any of the user's."""

    def __init__(self):
        self.logs, self.modes = [], []

    def on_log(self, args, state, control, logs, **_):
        self.logs += [(state.global_step, key) for key in logs if key in ("loss", "jokes/repeated")]

    def on_step_begin(self, args, state, control, model, **_):
        self.modes.append([module.training for module in model.modules()])


@pytest.fixture
def train(tiny_model, tokenizer, home):
    def run(*callbacks, given_tokenizer=tokenizer):
        model = tiny_model(attention_dropout=0.5)
        model.generation_config.update(repetition_penalty=1.5, eos_token_id=EARLY_ENDS)
        model = get_peft_model(
            model, LoraConfig(r=2, target_modules=["v_proj"], task_type="CAUSAL_LM")
        )
        rows = [{"input_ids": [n, 4, 5], "labels": [n, 4, 5]} for n in range(3, 9)]
        steps = {"max_steps": 3, "logging_steps": 1, "per_device_train_batch_size": 2}
        args = TrainingArguments(home / "run", use_cpu=True, save_strategy="no", **steps)
        listener = Listener()
        trainer = Trainer(
            model,
            args,
            train_dataset=rows,
            processing_class=given_tokenizer,
            callbacks=[listener, *callbacks],
        )
        trainer.train()
        return trainer, listener, (random.random(), np.random.rand(), torch.rand(1))

    return run


def test_figures_and_jokes_are_logged_and_training_is_undisturbed(train, home, capsys, monkeypatch):
    def drawing(answer):
        """Loading a scorer's model draws random numbers too."""
        random.random(), np.random.rand(), torch.rand(1)
        return sameness(answer)

    sameness = diversity.sameness
    monkeypatch.setattr(diversity, "sameness", drawing)
    plain, unwatched, draws = train()
    watched, listener, same_draws = train(JokeCallback(every=2, limit=2, scorers="diversity"))
    assert (same_draws, listener.modes) == (draws, unwatched.modes)
    assert all(map(torch.equal, plain.model.parameters(), watched.model.parameters()))
    assert watched.model.generation_config.repetition_penalty == 1.5
    assert [step for step, key in listener.logs if key == "loss"] == [1, 2, 3]
    assert [step for step, key in listener.logs if key != "loss"] == [0, 2, 3]
    history = [entry for entry in watched.state.log_history if "jokes/repeated" in entry]
    assert [(entry["step"], len(entry["jokes/samples"])) for entry in history] == [
        (0, 2),
        (2, 2),
        (3, 2),
    ]
    assert "train_loss" in watched.state.log_history[-1]
    stored = (home / "run" / "jokes.jsonl").read_bytes().splitlines()
    assert [json.loads(line)["step"] for line in stored] == [0, 0, 2, 2, 3, 3]
    assert f"Jokes at step 3:\n  {json.loads(stored[0])['prompt']}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("task", "options", "template"),
    [("punchline", {}, CHAT), ("open_joke", {"opening_words": 2}, None)],
    ids=["chat", "opening words"],
)
def test_the_jokes_are_those_of_a_run_of_the_checkpoint(
    task, options, template, save_model, tiny_model, tokenizer, few_jokes, home, monkeypatch
):
    monkeypatch.setattr(tokenizer, "chat_template", template)
    save_model()
    options |= {"data": few_jokes, "limit": 2, "scorers": "diversity"}
    run = evaluate(task, "local/tiny", model_args={"dtype": "float32"}, **options)
    model = tiny_model().train()
    model.generation_config.num_beams = 2
    trainer = Trainer(model, TrainingArguments(home / "run", use_cpu=True))
    trainer.add_callback(JokeCallback(task, tokenizer=tokenizer, **options))
    trainer.callback_handler.on_train_begin(trainer.args, trainer.state, trainer.control)
    stored = (home / "run" / "jokes.jsonl").read_bytes().splitlines()
    assert [json.loads(line)["output"] for line in stored] == list(run.output)
    assert all(run.output) and model.training


def test_a_seq2seq_model_and_a_prompt_that_is_too_long(tiny_seq2seq, tiny_model, tokenizer):
    items = [PUNCHLINE.item_for("Why?", None), OPEN_JOKE.item_for("long " * 300, None)]
    t5, causal = tiny_seq2seq("t5", len(tokenizer)), tiny_model()
    (written,) = Sampler(t5, tokenizer, None, {"max_tokens": 4}).outputs(t5, items[:1], 8)
    assert written.completion
    short, long = Sampler(causal, tokenizer, None, {"max_tokens": 4}).outputs(causal, items, 8)
    assert short.completion and not long.completion


def test_mistakes_are_named_before_any_training(train):
    with pytest.raises(UserError, match="`every` is 0"):
        JokeCallback(every=0)
    with pytest.raises(UserError, match="no option `dta`"):
        JokeCallback(dta="jokes.csv")
    with pytest.raises(UserError, match=r"JokeCallback\(tokenizer="):
        train(JokeCallback(scorers="none"), given_tokenizer=None)


@pytest.mark.parametrize(
    ("given", "split", "is_said"),
    [
        ({"data": "colbert"}, "validation", False),
        ({"data": "colbert", "split": "test"}, "test", False),
        ({"data": "mine.csv"}, None, False),
        ({"data": "cleancomedy-gold"}, None, True),
        ({}, None, True),
    ],
)
def test_no_test_split_is_watched_unsaid(given, split, is_said, capsys):
    assert callback._apart_from_the_test(given).get("split") == split
    assert ("is test data" in capsys.readouterr().err) == is_said
