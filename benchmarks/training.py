"""Examples a second in a recipe's training loop, against a plain Trainer with dynamic padding.

Both sides get the recipe's model, examples and schedule, and print their validation loss.
"""

import os
import tempfile
import time
from functools import partial
from unittest.mock import patch

from timing import SelfTimed, main
from transformers import PrinterCallback, Trainer, TrainingArguments

from witbench.finetune import fitting
from witbench.finetune.command import train


class Measured(Exception):
    """Ends a recipe after its training loop."""


def lora(scaled):
    return _recipe("mistral-lora", "causal", scaled(384))


def identifier(scaled):
    return _recipe("bert-identifier", "identifier_network", scaled(768))


def t5(scaled):
    return _recipe("mt5-direct", "seq2seq", scaled(200))


def _recipe(recipe, module, examples):
    changes = [
        f"max_examples={examples}",
        "max_validation=32",
        "epochs=1",
        "evaluations_per_epoch=1",
    ]

    def run(fit):
        def timed(model, parts, *arguments, **options):
            started = time.perf_counter()
            loss = fit(model, parts, *arguments, **options)["validation_loss"]
            print(f"{recipe}: validation loss {loss:.3f}")
            raise Measured(SelfTimed(len(parts[0]), time.perf_counter() - started))

        with tempfile.TemporaryDirectory() as home, patch(f"witbench.finetune.{module}.fit", timed):
            os.environ["WITBENCH_HOME"] = home
            try:
                train(recipe, size="small", changes=changes)
            except Measured as done:
                return done.args[0]

    return "examples", {"witbench": partial(run, fitting.fit), "Trainer": partial(run, _plain_fit)}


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
    trainer = Trainer(model, arguments, collate, *parts)
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    return {"validation_loss": trainer.evaluate()["eval_loss"]}


if __name__ == "__main__":
    main(__doc__, {row.__name__: row for row in (lora, identifier, t5)})
