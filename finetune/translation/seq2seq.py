"""Fine-tuning one encoder-decoder model on text pairs, and its exact-match accuracy."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field
from transformers import DataCollatorForSeq2Seq, set_seed

from witbench.finetune.training.fitting import Encoded, FitSettings, fit
from witbench.finetune.training.job import Folders
from witbench.finetune.translation.vocabulary import add_letters
from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.measures import share
from witbench.harness.models.checkpoints import Checkpoint, find_checkpoint
from witbench.harness.statistics import estimate
from witbench.harness.terminal import tell
from witbench.scorers.translation.exact_match import matches_exactly
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.loading import load_model, load_tokenizer
from witbench.systems.engine.settings import Decoding, Request


class Seq2SeqSettings(FitSettings):
    max_source_tokens: int = Field(ge=2)
    max_target_tokens: int = Field(ge=2)
    """Longer pairs are left out: cut short, they would lose their meanings or their ending."""


@dataclass(frozen=True)
class Example:
    source: str
    targets: list[str]


@dataclass(frozen=True)
class Dataset:
    train: list[Example]
    validation: list[Example]
    test: list[Example]
    letters: str = ""
    """The letters that the model must be able to write, beyond those in the examples."""


def train_model(
    dataset: Dataset, settings: Seq2SeqSettings, progress: Path, target: Path
) -> dict[str, Any]:
    """Put the model in `target`. One that was finished before a kill is not trained again."""
    base = find_checkpoint(settings.base)
    job = progress / digest(settings.model_dump(), base.weights_hash, asdict(dataset))
    folders, record = Folders(job / "model", job / "states"), job / "outcome.json"
    if not record.exists():
        outcome = _train(base, dataset, settings, folders)
        workspace.write_atomically(record, json.dumps(outcome))
        shutil.rmtree(folders.progress)
    shutil.copytree(folders.checkpoint, target, dirs_exist_ok=True)
    return dict(json.loads(record.read_bytes()))


def _train(
    base: Checkpoint, dataset: Dataset, settings: Seq2SeqSettings, folders: Folders
) -> dict[str, Any]:
    if base.steps:
        raise UserError(f"{base.name} is three models, not one. Use another base.")
    tokenizer = load_tokenizer(base)
    model = load_model(base, settings.placement[0], torch.float32, as_base=True).requires_grad_()
    if not model.config.is_encoder_decoder:
        raise UserError(f"{base.name} is not a seq2seq model. Use a T5, mT5 or Marian base.")
    set_seed(settings.seed)
    seen = [*dataset.train, *dataset.validation]
    text = "".join(text for example in seen for text in (example.source, *example.targets))
    if added := add_letters(model, tokenizer, dataset.letters + text):
        tell(f"Added to the tokenizer: {' '.join(added)}")
    train, validation = (
        _encode(tokenizer, p, settings) for p in (dataset.train, dataset.validation)
    )
    if too_long := sum(len(example.targets) for example in seen) - len(train + validation):
        tell(f"{too_long:,} pairs are over max_source_tokens or max_target_tokens, and left out.")
    folders.checkpoint.mkdir(parents=True, exist_ok=True)
    collate = DataCollatorForSeq2Seq(tokenizer)
    outcome = fit(
        model, (train, validation), collate, settings, folders, base_weights=base.weights_hash
    )
    model.save_pretrained(folders.checkpoint)
    tokenizer.save_pretrained(folders.checkpoint)
    accuracy = _accuracy(Engine(model, tokenizer), dataset.test, settings.max_target_tokens)
    return outcome | {"added_letters": added, "too_long": too_long, "exact_match": accuracy}


def _encode(tokenizer: Any, part: Sequence[Example], settings: Seq2SeqSettings) -> list[Encoded]:
    sources, targets = zip(*((one.source, t) for one in part for t in one.targets), strict=True)
    encoded = tokenizer(list(sources), text_target=list(targets), verbose=False)
    fitting = [
        {"input_ids": source, "labels": target}
        for source, target in zip(encoded.input_ids, encoded.labels, strict=True)
        if len(source) <= settings.max_source_tokens and len(target) <= settings.max_target_tokens
    ]
    if not fitting:
        raise UserError("Every pair is too long. Raise max_source_tokens or max_target_tokens.")
    return fitting


def _accuracy(engine: Engine, test: Sequence[Example], max_tokens: int) -> dict[str, float] | None:
    """Of greedy decoding, from 0 to 100, with its 95% interval."""
    if not test:
        return None
    requests = [Request(tuple(engine.tokenizer(one.source).input_ids), 0) for one in test]
    done = engine.generate(requests, Decoding(temperature=0, max_new_tokens=max_tokens))
    right = [(matches_exactly(d.text, one.targets), 1) for d, one in zip(done, test, strict=True)]
    figure = estimate(share("exact_match"), np.array(right, float))
    assert figure is not None
    return {name: round(value, 1) for name, value in asdict(figure).items()} | {"n": len(test)}
