"""Examples a second in a recipe's training loop, against a plain Trainer with dynamic padding.

Both sides get the recipe's model, examples and schedule, and print their validation loss.
"""

import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from unittest.mock import patch

from timing import SelfTimed, main
from transformers import PrinterCallback, Trainer, TrainingArguments

from witbench.finetune.command import train
from witbench.finetune.training import fitting
from witbench.harness.models.process import tune_process


class Measured(Exception):
    """Ends a recipe after its training loop."""


def lora(scaled):
    return _recipe("mistral-lora", "causal", scaled(384))


def identifier(scaled):
    return _recipe("bert-identifier", "identifier_network", scaled(768))


def t5(scaled):
    return _recipe("mt5-direct", "seq2seq", scaled(200))


def _recipe(*job):
    return "examples", {
        "witbench": partial(_apart, fitting.fit, *job),
        "Trainer": partial(_apart, _plain_fit, *job),
    }


def _apart(*job):
    """Each side has a process of its own, and ours is tuned as `witbench train` tunes it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_timed_recipe, *job).result()


def _timed_recipe(fit, recipe, module, examples):
    def timed(model, parts, *arguments, **options):
        started = time.perf_counter()
        loss = fit(model, parts, *arguments, **options)["validation_loss"]
        print(f"{recipe}: validation loss {loss:.3f}", flush=True)
        raise Measured(SelfTimed(len(parts[0]), time.perf_counter() - started))

    if fit is fitting.fit:
        tune_process()
    changes = {"max_examples": examples, "max_validation": 32}
    changes |= {"epochs": 1, "evaluations_per_epoch": 1}
    with tempfile.TemporaryDirectory() as home, patch(f"witbench.finetune.{module}.fit", timed):
        os.environ["WITBENCH_HOME"] = home
        try:
            train(recipe, size="small", changes=[f"{k}={v}" for k, v in changes.items()])
        except Measured as done:
            return done.args[0]


def _plain_fit(model, parts, collate, settings, folders, **_):
    device, dtype = settings.placement
    arguments = TrainingArguments(
        folders.progress,
        num_train_epochs=settings.epochs,
        learning_rate=settings.learning_rate,
        lr_scheduler_type=settings.schedule,
        warmup_steps=settings.warmup,
        per_device_train_batch_size=settings.batch_size,
        per_device_eval_batch_size=settings.batch_size,
        bf16=dtype.itemsize == 2,
        use_cpu=device.type == "cpu",
        label_names=["labels"],
        prediction_loss_only=True,
        disable_tqdm=True,
        report_to="none",
    )
    # The loss is a mean over batches, so both sides take the same ones.
    validation = sorted(parts[1], key=lambda example: len(example["input_ids"]))
    trainer = Trainer(model, arguments, collate, parts[0], validation)
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    return {"validation_loss": trainer.evaluate()["eval_loss"]}


if __name__ == "__main__":
    main(__doc__, {row.__name__: row for row in (lora, identifier, t5)})
