"""Training `funniness`: ridge regression on people's ratings, by nested cross-validation."""

from collections import defaultdict
from dataclasses import astuple

import numpy as np
from pydantic import Field, field_validator
from sklearn.linear_model import RidgeCV

from witbench.finetune.training.job import Folders, RecipeSettings, Trained
from witbench.harness.data.jokes import two_parts, whole_text
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest_number
from witbench.harness.items import Kind
from witbench.harness.measures import Array
from witbench.harness.ratings.importing.files import FileOptions
from witbench.harness.terminal import tell
from witbench.harness.text import normalise, words
from witbench.scorers.calibration import correlation
from witbench.scorers.calibration.rated import Rated, likely_task, read_rated
from witbench.scorers.encoders.encoder import shared_encoder
from witbench.scorers.encoders.heads import Features, stacked
from witbench.scorers.encoders.predictor import (
    PREDICTOR_FILE,
    Block,
    Predictor,
    joke_features,
    plain_form,
    text_key,
)

FOLDS = 10
MIN_JOKES = 50
_PENALTIES = np.geomspace(0.01, 1000, 21)
_MIN_SETUP_WORDS = 4
"""A shorter set-up starts many a joke by chance."""


class Settings(RecipeSettings):
    """`data` is a gold corpus or a rating file."""

    blocks: list[Block] = Field(min_length=1)
    scale: str | None = None
    """The rating scale, such as 1-5, for a file whose headers give none."""

    @field_validator("max_validation")
    @classmethod
    def _refused(cls, value: int) -> int:
        raise ValueError("cross-validation uses every joke")


def train(settings: Settings, folders: Folders) -> Trained:
    rated = _read(settings)
    if not (scale := rated.scale) or scale.is_pairwise:
        raise UserError(f"{rated.label} needs a scale of numbers. Give it as --set scale=1-5.")
    if (task := likely_task(rated.texts)).kind is Kind.TRANSLATION:
        raise UserError(f"{rated.label} is neither English nor Russian. Use ratings that are.")
    ratings = dict(list(_by_joke(rated, task.kind).items())[: settings.max_examples])
    jokes, panel = list(ratings), list(ratings.values())
    setups = [words(two_parts(joke)[0]) for joke in jokes]
    # Jokes with one set-up share a fold, or each would be scored by a model that saw the other.
    folds = [digest_number(settings.seed, " ".join(setup)) % FOLDS for setup in setups]
    if min(len(jokes), len(set(map(tuple, setups)))) < MIN_JOKES:
        raise UserError(
            f"{rated.label} gives under {MIN_JOKES} different set-ups. Rate more jokes."
        )
    tell(f"Reading {len(jokes):,} rated jokes.")
    encoder = shared_encoder(settings.base)
    features = joke_features(encoder, jokes, settings.blocks)
    targets = (np.array([np.mean(own) for own in panel]) - scale.low) / (scale.high - scale.low)
    columns = [_fitted(features, targets, np.array(folds) != fold) for fold in range(FOLDS)]
    starts = [
        (s, fold) for s, fold in zip(setups, folds, strict=True) if len(s) >= _MIN_SETUP_WORDS
    ]
    seen = {text_key(t): fold for t, fold in [*starts, *zip(map(words, jokes), folds, strict=True)]}
    weights = np.column_stack(columns).astype(np.float32)
    predictor = Predictor(
        task.language, settings.base, encoder.weights_hash, list(features), weights, seen
    )
    predictor.save(folders.checkpoint / PREDICTOR_FILE)
    held_out = predictor.predict(features, folds)
    figures = {
        "spearman_with_the_mean": correlation.with_the_mean(held_out, panel),
        "spearman_with_the_rest": correlation.with_the_rest(held_out, panel),
        "one_rater_with_the_rest": correlation.of_one_rater(panel),
    }
    outcome = {name: [round(n, 3) for n in astuple(f)] for name, f in figures.items() if f}
    examples = [whole_text(str(number), joke) for number, joke in enumerate(jokes, start=1)]
    return Trained(task.name, list(examples), {"train": len(jokes)}, outcome)


def _read(settings: Settings) -> Rated:
    try:
        return read_rated(settings.data, FileOptions(scale=settings.scale))
    except UserError as error:
        if " --" not in str(error):
            raise
        raise UserError(
            f"{error} Only `witbench ratings` has that option: here, give a file whose columns "
            "are `text` and `rating`, and its scale as --set scale=1-5."
        ) from None


def _by_joke(rated: Rated, kind: Kind) -> dict[str, list[float]]:
    """Group the ratings by joke. Texts with the same words are one joke."""
    first: dict[str, str] = {}
    ratings: dict[str, list[float]] = defaultdict(list)
    for (text,), own in rated.units:
        if words(text.answer):
            joke = plain_form(text.answer if kind is Kind.TOPICAL_JOKE else text.whole)
            ratings[first.setdefault(normalise(joke), joke)] += own
    return ratings


def _fitted(features: Features, targets: Array, rows: np.ndarray) -> Array:
    """The weights and then the intercept. Leaving out one of `rows` at a time picks the penalty."""
    inputs = stacked(features, list(features))[rows].astype(float)
    # Every block weighs the same, whatever its width.
    widths = [block.shape[1] for block in features.values()]
    spread = inputs.std(axis=0).clip(1e-3) * np.sqrt(np.repeat(widths, widths) * len(widths))
    centre = inputs.mean(axis=0)
    ridge = RidgeCV(_PENALTIES).fit((inputs - centre) / spread, targets[rows])
    weights = ridge.coef_ / spread
    return np.append(weights, ridge.intercept_ - centre @ weights)
