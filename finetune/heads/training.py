"""Training the heads of `success`: each tells real punchlines from one kind of non-joke."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from pydantic import Field
from safetensors.numpy import load_file, save
from tqdm import tqdm

from witbench.finetune.heads.fitting import HeadPlan, fit_head
from witbench.finetune.heads.pairs import Pairs, PairSettings, answer_pairs, whole_pairs
from witbench.finetune.training.data import held_apart, training_jokes
from witbench.finetune.training.job import Folders, Trained
from witbench.harness import workspace
from witbench.harness.data.corpora import load_labelled
from witbench.harness.data.jokes import Joke
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import Kind
from witbench.scorers.encoders.encoder import Encoder
from witbench.scorers.encoders.features import pair_features
from witbench.scorers.encoders.heads import FORMAT_VERSION, HEADS_FILE, Features, Head, Heads

_HEADS = {
    "fits": HeadPlan(["shuffled"], ["surface", "links", "agreement", "shift", "answer", "joke"], 8),
    "whole": HeadPlan(["halved", "truncated"], ["surface", "ending", "answer", "joke"], 4),
    "fluent": HeadPlan(["scrambled"], ["links", "answer", "joke"]),
    "not_plain": HeadPlan(["plain"], ["answer", "joke"]),
}
_JOKES_AT_ONCE = 500

Examples = dict[str, Features]
"""The features of the examples, by kind of answer."""


class Settings(PairSettings):
    plain_answers: int = Field(default=0, ge=0)
    """How many training set-ups get a plain answer. A quarter as many validation ones do."""
    shuffled_passing: float = Field(default=0.18, gt=0, lt=1)
    truncated_passing: float = Field(default=0.08, gt=0, lt=1)
    """The shares of these two controls that may pass every head, on validation jokes."""
    lost_as_scrambled: float = Field(default=0.005, ge=0, lt=1)
    lost_as_plain: float = Field(default=0.01, ge=0, lt=1)
    """The shares of real validation jokes that the other two heads may reject."""


def train(settings: Settings, folders: Folders) -> Trained:
    if settings.plain_model and settings.plain_answers < 4:
        raise UserError("`plain_model` would write too few answers. Raise `plain_answers`.")
    jokes, encoder = training_jokes(settings, settings.definition.kind), Encoder(settings.base)
    others = _plain_texts(settings)
    training, validation = (
        _examples(encoder, part, texts, settings.plain_answers // fewer, settings, folders.progress)
        for part, texts, fewer in zip((jokes.train, jokes.validation), others, (1, 4), strict=True)
    )
    heads, losses = {}, {}
    for name, plan in _plans(settings).items():
        kinds = ["reference", *plan.negatives]
        if lacking := [kind for kind in kinds if kind not in training or kind not in validation]:
            raise UserError(f"{settings.data} gives no {lacking[0]} answers. Use more jokes.")
        learn, check = ([each[kind] for kind in kinds] for each in (training, validation))
        heads[name], losses[name] = fit_head(plan, learn, check, settings.seed)
    heads = _with_thresholds(heads, validation, settings)
    Heads(settings.definition.name, settings.base, encoder.weights_hash, heads).save(
        folders.checkpoint / HEADS_FILE
    )
    _plot(losses, folders.checkpoint / "loss.png")
    passing = {
        f"{kind}_passing": round(float(_passes(heads, features).mean()), 4)
        for kind, features in validation.items()
    }
    return Trained(
        settings.definition.name, jokes.train, jokes.rows, passing | {"kept_from": jokes.kept_from}
    )


def _plain_texts(settings: Settings) -> tuple[list[Joke], list[Joke]]:
    """The data's own non-jokes, to train and to validate on. Only whole texts compare with them."""
    others = (
        load_labelled(settings.data).others if settings.definition.kind is Kind.WHOLE_JOKE else []
    )
    if not others or not settings.plain_answers:
        return [], []
    found = held_apart(others, 0, settings, settings.definition.kind)
    return found.train, found.validation


def _plans(settings: Settings) -> dict[str, HeadPlan]:
    plans = dict(_HEADS)
    if not settings.plain_model:
        del plans["not_plain"]
    if settings.definition.kind is Kind.TOPICAL_JOKE:
        # With a hundred topics to learn from, wider features would learn those topics.
        plans["fits"] = HeadPlan(["shuffled"], ["surface", "links"])
    if settings.definition.kind is Kind.WHOLE_JOKE and settings.plain_model:
        plans["not_plain"] = HeadPlan(["plain"], ["surface", "links", "answer", "joke"], 4)
    return plans


def _examples(
    encoder: Encoder,
    jokes: Sequence[Joke],
    others: Sequence[Joke],
    plain_answers: int,
    settings: Settings,
    kept: Path,
) -> Examples:
    """Features are saved as they are made, so a killed run takes up where it stopped."""
    parts: dict[str, dict[str, list[np.ndarray]]] = {}
    for start in tqdm(range(0, len(jokes), _JOKES_AT_ONCE), desc="encoding"):
        chunk = jokes[start : start + _JOKES_AT_ONCE]
        plain = max(0, min(len(chunk), plain_answers - start))
        own_others = others[start : start + plain]
        job = [encoder.weights_hash, settings.task, settings.plain_model, settings.seed, plain]
        key = digest(FORMAT_VERSION, job, repr(chunk), repr(own_others))
        if not (path := kept / f"{key}.safetensors").exists():
            if settings.definition.kind is Kind.WHOLE_JOKE:
                pairs = whole_pairs(chunk, own_others, plain, settings)
            else:
                pairs = answer_pairs(chunk, plain, settings)
            workspace.write_atomically(path, save(_encode(encoder, pairs)))
        for name, block in load_file(path).items():
            kind, block_name = name.split("/")
            parts.setdefault(kind, {}).setdefault(block_name, []).append(block)
    return {
        kind: {name: np.concatenate(blocks) for name, blocks in features.items()}
        for kind, features in sorted(parts.items())
    }


def _encode(encoder: Encoder, pairs: Pairs) -> Features:
    encoded: Features = {}
    for kind, all_of_kind in pairs.items():
        if answered := [pair for pair in all_of_kind if pair[1]]:
            encoded |= {f"{kind}/{k}": v for k, v in pair_features(encoder, answered).items()}
    return encoded


def _with_thresholds(
    heads: dict[str, Head], validation: Examples, settings: Settings
) -> dict[str, Head]:
    placed = {}
    for name, lost in [
        ("fluent", settings.lost_as_scrambled),
        ("not_plain", settings.lost_as_plain),
    ]:
        if name in heads:
            real = heads[name].margins(validation["reference"])
            placed[name] = replace(heads[name], threshold=float(np.quantile(real, lost)))
    budgets = {
        "whole": (validation["halved"], settings.truncated_passing),
        "fits": (validation["shuffled"], settings.shuffled_passing),
    }
    # What one of these two heads must stop depends on what the other stops, so they take turns.
    for name, (control, passing) in list(budgets.items()) * 3:
        scores = heads[name].margins(control)
        others = {other: head for other, head in placed.items() if other != name}
        through = np.where(_passes(others, control), scores, scores.min())
        placed[name] = replace(heads[name], threshold=float(np.quantile(through, 1 - passing)))
    return placed


def _passes(heads: dict[str, Head], features: Features) -> np.ndarray:
    return np.asarray(np.min([head.margins(features) for head in heads.values()], axis=0) >= 0)


def _plot(losses: dict[str, list[float]], path: Path) -> None:
    figure = Figure(figsize=(6, 3.5), layout="tight")
    axes = figure.subplots()
    for name, curve in losses.items():
        axes.plot(range(1, len(curve) + 1), curve, label=name)
    axes.set(xlabel="epoch", ylabel="validation loss")
    axes.legend()
    figure.savefig(path)
