"""The check of form: the share of items answered with a whole, fitting and fresh text."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from inspect_ai.scorer import Scorer

from witbench.harness.answers import Answer
from witbench.harness.benchmarks import DEFAULT_TASK, definition_of
from witbench.harness.data.jokes import two_parts
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest_files
from witbench.harness.inspect_glue import plain_errors
from witbench.harness.items import Kind
from witbench.harness.measures import Measure
from witbench.harness.models.hub import model_folder
from witbench.scorers import copying
from witbench.scorers.checks import form
from witbench.scorers.encoders.heads import HEADS_FILE, Heads, load_heads
from witbench.scorers.joke_model import JokeModel, bare, find_joke_model
from witbench.scorers.wrapper import Judge, answered_only, in_batches, measured_by

RULES_VERSION = 1


def by_joke_model(model: JokeModel, answers: Sequence[Answer]) -> list[dict[str, Any]]:
    verdicts = (checks for _, checks in form.read_answers(model, answers))
    return list(map(_facts, answers, verdicts))


def by_rules(answers: Sequence[Answer]) -> list[dict[str, Any]]:
    return list(map(_facts, answers, form.checks_without_model(answers)))


def by_heads(heads: Heads, answers: Sequence[Answer]) -> list[dict[str, Any]]:
    from witbench.scorers.encoders.encoder import shared_encoder
    from witbench.scorers.encoders.features import pair_features

    if (task := answers[0].item.task) != heads.task:
        raise UserError(f"These heads judge {heads.task}, not {task}. Leave out `heads`.")
    encoder = shared_encoder(heads.encoder)
    if encoder.weights_hash != heads.encoder_weights:
        raise UserError(f"{heads.encoder} has changed since the heads were trained. Restore it.")
    read = bare if heads.reads_bare_words else str
    # A joke from nothing brings its own set-up.
    is_whole = answers[0].item.kind is Kind.WHOLE_JOKE
    pairs = [
        two_parts(read(a.text)) if is_whole else (read(a.item.plain), read(a.text)) for a in answers
    ]
    features = pair_features(encoder, pairs)
    margins = {name: head.margins(features) for name, head in heads.heads.items()}
    return [
        _facts(answer, {name: bool(own[n] >= 0) for name, own in margins.items()})
        for n, answer in enumerate(answers)
    ]


def _facts(answer: Answer, learnt: dict[str, bool]) -> dict[str, Any]:
    return form.facts_of(answer, form.all_checks(answer, learnt))


@measured_by(
    Measure(
        "success",
        form.passed_and_fresh,
        meaning="the share of items answered with a well-formed, fresh output, funny or not",
        collapse="malformed",
        # A joke is harder to read as well formed than a plain answer is.
        collapse_margin=15,
    ),
    *form.CHECKS,
)
def success(
    task: str = DEFAULT_TASK,
    heads: str | None = None,
    wit_model: str | None = None,
    language: str | None = None,
) -> Scorer:
    """The share of items whose output is well formed and fresh, whether or not it is a joke.

    Args:
        heads: A checkpoint of a `success-heads` recipe, to judge in place of the joke model.
        wit_model: A checkpoint of the `wit` recipe, in place of the built-in joke model.
        language: That of the answers, if not the task's own. Without a model for it, rules judge.
    """
    judge: Judge
    is_joke = definition_of(task).kind is not Kind.TRANSLATION
    with plain_errors():
        if heads:
            path = model_folder(heads) / HEADS_FILE
            judge, weights = partial(by_heads, load_heads(path)), f"heads:{digest_files([path])}"
        elif is_joke and not (wit_model or form.has_joke_model(task, language)):
            judge, weights = by_rules, f"rules:{RULES_VERSION}"
        else:
            model = find_joke_model(wit_model, form.joke_language(task, "success", language))
            judge, weights = partial(by_joke_model, model), f"model:{model.identity}"
    signature = f"success:{form.VERSION} copying:{copying.VERSION} {weights}"
    return in_batches(answered_only(judge), signature)
