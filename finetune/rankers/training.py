"""Training a RankGen encoder to score a set-up's own punchline above the alternatives."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from tqdm import tqdm
from transformers import PreTrainedModel, Trainer, TrainerCallback, TrainerState

from witbench.finetune.rankers.encoders import Encoder, trainable_encoder
from witbench.finetune.rankers.losses import BEST, LOSSES, Loss, LossName
from witbench.finetune.rankers.negatives import Negatives
from witbench.finetune.training.data import training_jokes
from witbench.finetune.training.fitting import Encoded, FitSettings, fit
from witbench.finetune.training.job import Folders, Trained
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.models.hub import model_identity
from witbench.scorers.encoders.rankgen_t5 import Side
from witbench.tasks.punchline import PUNCHLINE

Columns = list[tuple[Side, list[str]]]
"""The set-ups, the punchlines and any negatives, each with the side that it is encoded as."""


class Settings(FitSettings):
    loss: LossName = BEST
    negatives: str
    """The model that writes the unfunny punchlines, for the losses that have them."""
    batch_size: int = Field(ge=2)
    patience: int = Field(default=4, ge=1)
    """Training ends after this many validations in a row that are not the best."""
    frozen_encoder: bool = False
    """Train the projection alone, over vectors that are computed once."""

    @model_validator(mode="before")
    @classmethod
    def _rate_of_the_loss(cls, given: dict[str, Any]) -> dict[str, Any]:
        # An unknown loss is reported by its own field.
        loss = LOSSES.get(str(given.get("loss")), LOSSES[BEST])
        return {"learning_rate": loss.learning_rate, **given}


def train(settings: Settings, folders: Folders) -> Trained:
    jokes = training_jokes(settings)
    if min(len(jokes.train), len(jokes.validation)) < 2:
        raise UserError("A ranker needs two jokes to train on and two to validate on. Use more.")
    base_weights, loss = model_identity(settings.base), LOSSES[settings.loss]
    device, dtype = settings.placement
    # Loaded first, so that a bad base is refused before hours of negatives.
    encoder = trainable_encoder(settings.base, device)
    if settings.activation_checkpointing:
        _checkpoint_layers(encoder, settings)
    both = jokes.train + jokes.validation
    setups = [joke.setup for joke in both]
    columns: Columns = [("prefix", setups), ("suffix", [joke.punchline for joke in both])]
    outcome: dict[str, Any] = {"loss": settings.loss, "kept_from": jokes.kept_from}
    if loss.needs_negatives:
        negatives = Negatives(settings.negatives, settings.seed, settings.device, settings.dtype)
        columns.append(("suffix", negatives.for_setups(setups)))
        outcome["negatives"] = negatives.identity
    kind = FrozenObjective if settings.frozen_encoder else Objective
    with torch.autocast(device.type, enabled=dtype == torch.bfloat16, dtype=torch.bfloat16):
        objective = kind(encoder, columns, loss, settings.micro_batch)
    numbers = [{"input_ids": [number]} for number in range(len(both))]
    # The loss needs the whole batch in one call, and the objective divides the work itself.
    whole = {"micro_batch": settings.batch_size, "activation_checkpointing": False}
    outcome |= fit(
        objective,
        (numbers[: len(jokes.train)], numbers[len(jokes.train) :]),
        _collate,
        settings.model_copy(update=whole),
        folders,
        base_weights=digest(base_weights, columns),
        trainer_class=_stopping_trainer(settings.patience),
    )
    encoder.save(folders.checkpoint)
    return Trained(PUNCHLINE.name, jokes.train, jokes.rows, outcome)


class Objective(nn.Module):
    """The loss of a batch, which is given as the numbers of its jokes."""

    def __init__(self, encoder: Encoder, columns: Columns, loss: Loss, at_once: int) -> None:
        super().__init__()
        self.projection, self._loss = encoder.projection, loss
        self._hold(encoder, columns, at_once)

    def _hold(self, encoder: Encoder, columns: Columns, at_once: int) -> None:
        self.encoder, self._columns, self._at_once = encoder, columns, at_once

    def _pooled(self, numbers: list[int]) -> list[Tensor]:
        return [
            self.encoder.read([texts[number] for number in numbers], side, self._at_once)
            for side, texts in self._columns
        ]

    def forward(self, input_ids: Tensor, labels: Tensor | None = None) -> dict[str, Tensor]:
        pooled = self._pooled(input_ids.tolist())
        # Raw dot products are large, and 16 bits would blur the differences between them.
        with torch.autocast(pooled[0].device.type, enabled=False):
            return {"loss": self._loss(*map(self.projection, pooled))}


class FrozenObjective(Objective):
    @torch.no_grad()
    def _hold(self, encoder: Encoder, columns: Columns, at_once: int) -> None:
        self._vectors = [encoder.read(t, side, at_once) for side, t in tqdm(columns, "encoding")]

    def _pooled(self, numbers: list[int]) -> list[Tensor]:
        return [vectors[numbers] for vectors in self._vectors]


def _collate(examples: Sequence[Encoded]) -> dict[str, Tensor]:
    """Trainer computes a validation loss only for batches that have labels."""
    numbers = torch.tensor([example["input_ids"][0] for example in examples])
    return {"input_ids": numbers, "labels": numbers}


def _checkpoint_layers(encoder: Encoder, settings: Settings) -> None:
    if settings.frozen_encoder:
        raise UserError("A frozen encoder keeps no activations. Leave out the checkpointing.")
    inner: Any = next(m for m in encoder.modules() if isinstance(m, PreTrainedModel))
    inner.activation_checkpointing_enable()


def _stopping_trainer(patience: int) -> type[Trainer]:
    class RankerTrainer(Trainer):
        def __init__(self, **arguments: Any) -> None:
            super().__init__(**arguments)
            self.add_callback(_EarlyStopping(patience))

        def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
            # safetensors refuses weights that go by two names, as T5's embeddings do.
            weights = self.model.state_dict().items()  # type: ignore[union-attr]
            super()._save(output_dir, {name: w.to("cpu", copy=True) for name, w in weights})

    return RankerTrainer


class _EarlyStopping(TrainerCallback):
    """Counts from the history. transformers' own callback starts again at zero on a resume."""

    def __init__(self, patience: int) -> None:
        self._patience = patience

    def on_evaluate(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        losses = [entry["eval_loss"] for entry in state.log_history if "eval_loss" in entry]
        since_best = len(losses) - 1 - losses.index(min(losses))
        if since_best >= self._patience or not math.isfinite(losses[-1]):
            control.should_training_stop = True
