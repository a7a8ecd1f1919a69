"""A local guess at how funny people would rate a joke."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from inspect_ai.scorer import Scorer

from witbench.harness.answers import Answer
from witbench.harness.benchmarks import DEFAULT_TASK
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest_files
from witbench.harness.inspect_glue import plain_errors
from witbench.harness.measures import share
from witbench.harness.models.hub import model_folder
from witbench.harness.text import words
from witbench.scorers.checks.form import joke_language
from witbench.scorers.encoders.predictor import (
    PREDICTOR_FILE,
    Predictor,
    joke_features,
    load_predictor,
)
from witbench.scorers.wrapper import in_batches, measured_by

VERSION = 1


def built_in_predictor(language: str) -> Path:
    return Path(str(files("witbench.scorers.encoders"))) / f"funniness_{language}.safetensors"


def predicted(predictor: Predictor, jokes: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The facts about each distinct joke."""
    from witbench.scorers.encoders.encoder import shared_encoder

    if not (jokes := list(dict.fromkeys(jokes))):
        return {}
    encoder = shared_encoder(predictor.encoder)
    if encoder.weights_hash != predictor.encoder_weights:
        raise UserError(
            f"{predictor.encoder} has changed since `funniness` was trained. Restore it."
        )
    folds = [predictor.fold_of(joke) for joke in jokes]
    features = joke_features(encoder, jokes, predictor.blocks)
    values = predictor.predict(features, folds).round(4).tolist()
    return {
        joke: {"value": value, "funniness": value, "out_of_fold": fold is not None}
        for joke, value, fold in zip(jokes, values, folds, strict=True)
    }


def _judge(predictor: Predictor, answers: Sequence[Answer]) -> list[dict[str, Any]]:
    if (language := answers[0].item.language) != predictor.language:
        raise UserError(
            f"This predictor reads {predictor.language}, not {language}. Use another, or give "
            f"`funniness` task={answers[0].item.task}."
        )
    jokes = [f"{a.item.opening} {a.text}" if words(a.text) else "" for a in answers]
    found = predicted(predictor, list(filter(None, jokes)))
    return [found.get(joke, {"value": 0}) for joke in jokes]


_CAVEAT = (
    "is a prediction of ratings, not a rating, and fails its controls: it scores a constant line "
    "like a joke"
)


@measured_by(
    share("funniness", "the mean rating that a model predicts", caveat=_CAVEAT, is_prediction=True)
)
def funniness(
    task: str = DEFAULT_TASK, funniness_model: str | None = None, language: str | None = None
) -> Scorer:
    """The mean predicted rating, from the bottom of the scale (0) to its top (100).

    Args:
        funniness_model: A checkpoint of the `funniness` recipe, in place of the built-in one.
    """
    with plain_errors():
        path = built_in_predictor(joke_language(task, "funniness", language))
        if funniness_model:
            path = model_folder(str(funniness_model)) / PREDICTOR_FILE
        predictor = load_predictor(path)
    signature = f"funniness:{VERSION} weights:{digest_files([path])}"
    return in_batches(lambda answers: _judge(predictor, answers), signature)
