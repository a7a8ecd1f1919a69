"""The training loop of the neural recipes: transformers' Trainer, resumable, keeping its best."""

import math
import shutil
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

import torch
from matplotlib.figure import Figure
from pydantic import Field
from tqdm import tqdm
from transformers import (
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainerState,
    TrainingArguments,
)

from witbench.finetune.training import processes, snapshots
from witbench.finetune.training.job import Folders, RecipeSettings
from witbench.finetune.training.shared_steps import IGNORED as IGNORED
from witbench.finetune.training.shared_steps import SharedSteps
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.models.devices import pick_device, pick_training_dtype
from witbench.harness.terminal import tell

Encoded = dict[str, list[int]]


class FitSettings(RecipeSettings):
    epochs: float = Field(gt=0)
    learning_rate: float = Field(gt=0)
    batch_size: int = Field(ge=1)
    micro_batch: int = Field(default=16, ge=1)
    """The most examples in one forward pass. It changes the memory needed, not the update."""
    schedule: Literal["cosine", "linear", "constant"]
    warmup: float = Field(default=0, ge=0, lt=1)
    max_steps: int | None = Field(default=None, ge=1)
    evaluations_per_epoch: int = Field(default=4, ge=1)
    """Each one also saves a state to resume from."""
    keep_checkpoints: bool = False
    """Leave the weights of each evaluation in the checkpoint, as `checkpoint-STEP`."""
    activation_checkpointing: bool = False
    device: Literal["cpu"] | None = None
    dtype: Literal["float32", "bfloat16"] | None = None

    @property
    def placement(self) -> tuple[torch.device, torch.dtype]:
        device = pick_device(self.device)
        return device, pick_training_dtype(device, self.dtype)


def fit(
    model: Any,
    examples: tuple[Sequence[Encoded], Sequence[Encoded]],
    collate: Callable[[list[Encoded]], Any],
    settings: FitSettings,
    folders: Folders,
    *,
    base_weights: str,
    trainer_class: type[Trainer] = Trainer,
) -> dict[str, Any]:
    """Leave `model` at its best validation loss, and save the loss plot.

    Under FSDP no process holds the whole model, so its best state goes into the checkpoint.
    """
    train, validation = examples
    _keep_differentiable(model)
    # Only the very same job resumes from saved states.
    job = settings.model_dump() | {"sharded": is_sharded()}
    states = folders.progress / digest(job, base_weights, train, validation)
    trainer_class = type(trainer_class.__name__, (SharedSteps, trainer_class), {})
    trainer = trainer_class(
        model=model,
        args=_arguments(settings, len(train), states),
        train_dataset=train,
        eval_dataset=sorted(validation, key=lambda example: len(example["input_ids"])),
        data_collator=collate,
        callbacks=[progress := _Progress(settings.name)],
    )
    trainer.remove_callback(PrinterCallback)
    if settings.keep_checkpoints:
        trainer.add_callback(_Snapshots(states))
    # The first process clears away broken states before it calls the others.
    state = _last_whole_state(states)
    with processes.sharing(states.name), progress.closing:
        trainer.train(resume_from_checkpoint=state)
    # Accelerate leaves the model under autocast, which the engine's layers cannot run in.
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)
    history = trainer.state.log_history
    scored = [entry for entry in history if math.isfinite(entry.get("eval_loss", math.nan))]
    if not scored:
        raise UserError("The loss is not a number. Lower `learning_rate`, or set dtype=float32.")
    best = min(scored, key=lambda entry: entry["eval_loss"])
    _plot(history, best["step"], folders.checkpoint / "loss.png")
    if is_sharded():
        snapshots.place_state(states / f"checkpoint-{best['step']}", folders.checkpoint)
    snapshots.place(states / "kept", folders.checkpoint)
    return {
        "steps": trainer.state.global_step,
        "best_step": best["step"],
        "best_epoch": round(best["epoch"], 2),
        "validation_loss": round(best["eval_loss"], 4),
    }


def _keep_differentiable(model: Any) -> None:
    """On some CPUs, an evaluation would repack 4-bit weights for a kernel that has no gradient."""
    for layer in model.modules():
        if hasattr(layer, "support_avx512bf16_for_cpu"):
            layer.support_avx512bf16_for_cpu = False


def is_sharded() -> bool:
    return processes.launched_with("FSDP")


def _micro_batch(batch: int, most: int) -> int:
    return max(n for n in range(1, most + 1) if batch % n == 0)


def _arguments(settings: FitSettings, examples: int, states: Path) -> TrainingArguments:
    own_batch = settings.batch_size // processes.count()
    micro_batch = _micro_batch(own_batch, settings.micro_batch)
    epoch = math.ceil(examples / settings.batch_size)
    interval = math.ceil(epoch / settings.evaluations_per_epoch)
    device, dtype = settings.placement
    arguments = TrainingArguments(
        output_dir=str(states),
        num_train_epochs=settings.epochs,
        max_steps=settings.max_steps or -1,
        learning_rate=settings.learning_rate,
        lr_scheduler_type=settings.schedule.replace("constant", "constant_with_warmup"),
        warmup_steps=settings.warmup,
        per_device_train_batch_size=micro_batch,
        # The validation loss is a mean over batches, so they are those of a single process.
        per_device_eval_batch_size=_micro_batch(settings.batch_size, settings.micro_batch),
        gradient_accumulation_steps=own_batch // micro_batch,
        average_tokens_across_devices=False,
        # FSDP would otherwise hold every gradient whole between the passes of a step.
        accelerator_config={"gradient_accumulation_kwargs": {"sync_each_batch": is_sharded()}},
        activation_checkpointing=settings.activation_checkpointing,
        eval_strategy="steps",
        eval_steps=interval,
        save_steps=interval,
        save_total_limit=2,
        load_best_model_at_end=not is_sharded(),
        metric_for_best_model="loss",
        prediction_loss_only=True,
        label_names=["labels"],
        logging_steps=max(1, interval // 8),
        seed=settings.seed,
        use_cpu=device.type == "cpu",
        bf16=dtype == torch.bfloat16,
        dataloader_pin_memory=device.type == "cuda",
        disable_tqdm=True,
        report_to="none",
    )
    # With several GPUs in view, Trainer would multiply the batch by their number.
    arguments._n_gpu = min(1, arguments.n_gpu)
    return arguments


def _last_whole_state(states: Path) -> str | None:
    """Trainer writes its own state last, so a folder without one was cut short by a kill."""
    saved = sorted(states.glob("checkpoint-*"), key=lambda path: int(path.name.split("-")[1]))
    for folder in reversed(saved):
        try:
            step = TrainerState.load_from_json(str(folder / "trainer_state.json")).global_step
        except (OSError, ValueError):
            shutil.rmtree(folder)
        else:
            tell(f"Resuming from step {step:,}.")
            return str(folder)
    return None


class _Progress(TrainerCallback):
    def __init__(self, name: str) -> None:
        self._name, self.closing = name, ExitStack()

    def on_train_begin(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        self._bar = tqdm(
            desc=self._name, total=state.max_steps, initial=state.global_step, mininterval=2
        )
        self.closing.push(self._bar)

    def on_step_end(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        self._bar.update()

    def on_evaluate(self, args: Any, state: TrainerState, control: Any, **given: Any) -> None:
        self._bar.set_postfix(validation_loss=given["metrics"]["eval_loss"])


class _Snapshots(TrainerCallback):
    def __init__(self, states: Path) -> None:
        self._states = states

    def on_save(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        if not (state.is_world_process_zero and (step := state.global_step)):
            return
        outcome = {"step": step, "epoch": round(state.epoch or 0, 2)}
        for entry in state.log_history:
            if entry["step"] == step and math.isfinite(entry.get("eval_loss", math.nan)):
                outcome["validation_loss"] = round(entry["eval_loss"], 4)
        snapshots.take(self._states / f"checkpoint-{step}", self._states / "kept", outcome)

    # A kill can come between the saving of a state and its snapshot.
    on_train_begin = on_save


def _plot(history: Sequence[dict[str, float]], best_step: float, path: Path) -> None:
    figure = Figure(figsize=(6, 3.5), layout="tight")
    axes = figure.subplots()
    for key, label, marker in (("loss", "training", ""), ("eval_loss", "validation", "o")):
        points = [entry for entry in history if key in entry]
        axes.plot([p["step"] for p in points], [p[key] for p in points], marker=marker, label=label)
    axes.axvline(best_step, color="grey", linestyle=":", label="kept")
    axes.set(xlabel="step", ylabel="loss")
    axes.legend()
    figure.savefig(path)
