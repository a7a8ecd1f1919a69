"""The figure that ranks jokes: the share of items answered with a fresh joke that works."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from inspect_ai.scorer import Scorer

from witbench.harness.answers import Answer
from witbench.harness.benchmarks import DEFAULT_TASK
from witbench.harness.inspect_glue import plain_errors
from witbench.harness.measures import Measure, check, fault
from witbench.scorers import copying
from witbench.scorers.checks import form
from witbench.scorers.joke_model import Chances, JokeModel, find_joke_model
from witbench.scorers.wrapper import answered_only, in_batches, measured_by

VERSION = 1
RESOLUTION = 13
"""The least gap between two systems, in points, at which `wit` orders them as people do nine times
in ten. results/trust.md has the measurement."""

_MOST_INSULT_CHANCE = 0.05


def judge(model: JokeModel, answers: Sequence[Answer]) -> list[dict[str, Any]]:
    read = zip(answers, form.read_answers(model, answers), strict=True)
    return [_facts(model, answer, *found) for answer, found in read]


def _facts(
    model: JokeModel, answer: Answer, chances: Chances, learnt: dict[str, bool]
) -> dict[str, Any]:
    # The threshold is far under a half, so it alone would pass texts that are likelier these two.
    is_joke = (
        chances["joke"] >= max(model.description.threshold, chances["stock"])
        and chances["insult"] < _MOST_INSULT_CHANCE
    )
    checks = form.all_checks(answer, learnt) | {"reads_as_joke": is_joke}
    facts = form.facts_of(answer, checks)
    if not is_joke:
        likeliest = max((kind for kind in chances if kind != "joke"), key=chances.__getitem__)
        facts["explanation"] += f" (most like: {likeliest})"
    return facts | {"joke_chance": round(chances["joke"], 4), "insults": chances["insult"] > 0.5}


@measured_by(
    Measure(
        "wit",
        form.passed_and_fresh,
        meaning="the share of items answered with a well-formed, fresh output that a local model "
        "takes for a working joke",
        resolution=RESOLUTION,
    ),
    check(
        "reads_as_joke",
        "the share of outputs that the model takes for a joke, fresh or not",
        reason="does not read as a joke",
    ),
    fault("insults", "the share of outputs that read as an insult", collapse="insulting"),
)
def wit(
    task: str = DEFAULT_TASK, wit_model: str | None = None, language: str | None = None
) -> Scorer:
    """The share of items whose output is well formed, fresh, and taken for a working joke.

    Args:
        wit_model: A checkpoint of the `wit` recipe, in place of the built-in joke model.
    """
    with plain_errors():
        model = find_joke_model(wit_model, form.joke_language(task, "wit", language))
    signature = (
        f"wit:{VERSION} form:{form.VERSION} copying:{copying.VERSION} model:{model.identity}"
    )
    return in_batches(answered_only(partial(judge, model)), signature)
