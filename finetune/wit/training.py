"""Fitting the joke model: LoRA on an encoder, and then its thresholds."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from peft import LoraConfig, PeftModel, get_peft_model
from pydantic import Field, model_validator
from safetensors.torch import load_file, save_file
from torch import nn
from torch.optim import AdamW
from transformers import DataCollatorWithPadding, Trainer, set_seed

from witbench.finetune.training.fitting import FitSettings, fit
from witbench.finetune.training.job import Folders, Trained
from witbench.finetune.wit.examples import Example, examples_of
from witbench.finetune.wit.sources import TASKS, Sources, SourceSettings, gather, written_rows
from witbench.harness.data.splits import split_of
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest_files, digest_number
from witbench.harness.models.hub import model_folder, weight_files
from witbench.scorers.encoders.classifiers import check_vocabulary, loading
from witbench.scorers.joke_model import (
    KINDS,
    Description,
    JokeModel,
    chance_of_malformation,
    find_joke_model,
)
from witbench.scorers.joke_model.network import load_base, tokenised

_WEIGHTS_FILE = "adapter_model.safetensors"
_OWN_SOURCES = ("data", "ratings", "fun")

Examples = tuple[list[Example], list[Example]]
"""Those to train on, and those to validate on."""


class Settings(FitSettings, SourceSettings):
    start_from: str = "none"
    """A joke model to go on from: `built-in`, a checkpoint of this recipe, or `none`."""
    rank: int = Field(ge=1)
    max_layers: int | None = Field(default=None, ge=1)
    """The most layers of the base to keep. The top ones serve its pre-training and little else."""
    adapted_layers: int = Field(default=12, ge=1)
    """The most layers to give a new adapter, from the top. Training skips those below."""
    head_boost: float = Field(default=1, gt=0)
    """How many times `learning_rate` the classifying layer gets, since it starts from nothing."""
    rounds: int = Field(ge=1)
    """How often each text is seen in an epoch. Its spoiled versions are drawn anew each time."""
    shares: dict[str, float] = Field(default_factory=dict)
    """By source, the share of its examples that a round keeps, where that is not all of them."""
    jokes_well_formed: float = Field(gt=0, lt=1)
    jokes_passing: float = Field(gt=0, lt=1)
    """The shares of the data's validation jokes that the two thresholds let through."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.jokes_passing >= self.jokes_well_formed:
            raise ValueError("`jokes_passing` must be under `jokes_well_formed`")
        return self


def train(settings: Settings, folders: Folders) -> Trained:
    base = model_folder(settings.base)
    model, tokenizer = adapted(base, settings)
    sources = gather(settings)
    examples = draw_examples(sources, settings)
    outcome = fit_adapter(model, tokenizer, examples, settings, folders)
    layers = model.config.num_hidden_layers
    outcome |= set_thresholds(folders.checkpoint, layers, examples[1], settings)
    outcome["kept_from"] = sources.split.kept_from
    return Trained(TASKS[settings.language].name, sources.split.train, sources.split.rows, outcome)


def adapted(base: Path, settings: Settings) -> tuple[Any, Any]:
    """Load the base under a new adapter, or under that of `start_from`."""
    set_seed(settings.seed)
    with loading(settings.base):
        model, tokenizer = load_base(base, settings.max_layers)
    if tokenizer.sep_token is None or tokenizer.pad_token is None:
        raise UserError(f"{settings.base} is not a BERT-like encoder. Choose one that is.")
    check_vocabulary(tokenizer, settings.base, settings.language)
    if settings.start_from == "none":
        lora = LoraConfig(
            task_type="SEQ_CLS",
            r=settings.rank,
            lora_alpha=2 * settings.rank,
            target_modules=_top_linear_layers(model, settings.adapted_layers),
        )
        return get_peft_model(model, lora), tokenizer
    start = find_joke_model(settings.start_from, settings.language)
    if start.description.base_weights != digest_files(weight_files(base)):
        raise UserError(
            f"{settings.start_from} was trained on {start.description.base}. Use that base, or "
            "start afresh with --set start_from=none."
        )
    if (layers := start.description.layers) not in (None, model.config.num_hidden_layers):
        raise UserError(
            f"{settings.start_from} has {layers} layers. Give --set max_layers={layers}."
        )
    model = PeftModel.from_pretrained(model, start.folder, is_trainable=True)
    if (rank := model.active_peft_config.r) != settings.rank:
        raise UserError(f"{settings.start_from} has rank {rank}. Give --set rank={rank}.")
    return model, tokenizer


def _top_linear_layers(model: Any, count: int) -> list[str]:
    lowest = model.config.num_hidden_layers - count
    return [
        name
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear)
        and (number := re.search(r"\.(\d+)\.", name))
        and int(number[1]) >= lowest
    ]


def draw_examples(sources: Sources, settings: Settings) -> Examples:
    frames = defaultdict(list)
    for _, row in written_rows(settings.language, "frames"):
        frames[split_of(row["text"])].append(row)
    seeds = [digest_number(settings.seed, number) for number in range(settings.rounds)]
    train = [each for seed in seeds for each in examples_of(sources.train, frames["train"], seed)]
    draws = random.Random(settings.seed)
    train = [each for each in train if draws.random() < settings.shares.get(each.source, 1)]
    return train, examples_of(sources.validation, frames["validation"], settings.seed)


def fit_adapter(
    model: Any, tokenizer: Any, examples: Examples, settings: Settings, folders: Folders
) -> dict[str, Any]:
    train, validation = (_encoded(tokenizer, part) for part in examples)
    collate = DataCollatorWithPadding(tokenizer)
    identity = digest_files(weight_files(model_folder(settings.base)))
    outcome = fit(
        model,
        (train, validation),
        collate,
        settings,
        folders,
        base_weights=identity,
        trainer_class=_boosting(settings.head_boost),
    )
    model.active_peft_config.base_model_name_or_path = settings.base
    model.save_pretrained(folders.checkpoint, save_embedding_layers=False)
    (folders.checkpoint / "README.md").unlink(missing_ok=True)
    # Half precision halves the file. The thresholds are set afterwards, on the rounded weights.
    path = folders.checkpoint / _WEIGHTS_FILE
    save_file({name: weights.half() for name, weights in load_file(path).items()}, path)
    return outcome


def _boosting(factor: float) -> type[Trainer]:
    class HeadBoosted(Trainer):
        def create_optimizer(self, *_: Any) -> Any:
            model: Any = self.model
            trained = [(n, p) for n, p in model.named_parameters() if p.requires_grad]
            rate = self.args.learning_rate
            groups: list[dict[str, Any]] = [
                {"params": [p for n, p in trained if "classifier" not in n], "lr": rate},
                {"params": [p for n, p in trained if "classifier" in n], "lr": rate * factor},
            ]
            self.optimizer = AdamW(groups, weight_decay=0)
            return self.optimizer

    return HeadBoosted


def set_thresholds(
    folder: Path, layers: int, validation: Sequence[Example], settings: Settings
) -> dict[str, Any]:
    """Describe the model in `folder`, and give the share of each sort of example that passes."""
    unset = Description(
        language=settings.language,
        base=settings.base,
        base_weights=digest_files(weight_files(model_folder(settings.base))),
        layers=layers,
        threshold=0,
        form_threshold=1,
    )
    model = JokeModel(folder, digest_files([folder / _WEIGHTS_FILE]), unset)
    read = model.read([(example.prompt, example.text) for example in validation])
    faulty = np.array([chance_of_malformation(each) for each in read])
    jokes = np.array([e.kind == "joke" and e.source in _OWN_SOURCES for e in validation])
    if not jokes.any():
        raise UserError(f"{settings.data} has no joke in its validation split. Use more jokes.")
    form_threshold = float(np.quantile(faulty[jokes], settings.jokes_well_formed))
    chances = np.where(faulty <= form_threshold, [each["joke"] for each in read], 0)
    threshold = float(np.quantile(chances[jokes], 1 - settings.jokes_passing))
    thresholds = {"threshold": round(threshold, 4), "form_threshold": round(form_threshold, 4)}
    unset.model_copy(update=thresholds).save(folder)
    sorts = np.array([f"{each.kind} ({each.source})" for each in validation])
    passes = chances >= threshold
    passing = {str(s): round(float(passes[sorts == s].mean()), 3) for s in np.unique(sorts)}
    return {"passing": passing}


def _encoded(tokenizer: Any, examples: Sequence[Example]) -> list[dict[str, Any]]:
    texts = tokenised(tokenizer, [(example.prompt, example.text) for example in examples])
    return [
        {"input_ids": ids, "labels": KINDS.index(example.kind)}
        for ids, example in zip(texts, examples, strict=True)
    ]
