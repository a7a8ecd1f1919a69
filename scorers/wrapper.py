"""Makes an Inspect scorer of a plain function over a batch of answers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec

from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, Value, metric, scorer
from inspect_ai.solver import TaskState

from witbench.harness import answers
from witbench.harness.answers import Answer, read_answer
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import SignedScorer, plain_errors, rescorable
from witbench.harness.items import KEY, Item
from witbench.harness.measures import SCORERS, Measure, ScorerDefinition
from witbench.harness.models.batching import Batcher

Options = ParamSpec("Options")
Judge = Callable[[list[Answer]], Sequence[dict[str, Any]]]
"""Gives the facts about each answer, failed ones included, for the measures to read. `value` and
`explanation` among them are what the log viewer shows."""


def measured_by(
    *measures: Measure,
) -> Callable[[Callable[Options, Scorer]], Callable[Options, Scorer]]:
    """Register a scorer factory with Inspect, and its measures with the leaderboard."""

    def register(factory: Callable[Options, Scorer]) -> Callable[Options, Scorer]:
        registered = rescorable(scorer(metrics=[figures(factory.__name__)])(factory))
        SCORERS[factory.__name__] = ScorerDefinition(registered, measures)
        return registered

    return register


@metric(scores="unreduced")
def figures(scorer_name: str) -> Metric:
    def compute(scores: list[SampleScore]) -> Value:
        outputs = [sample.score.metadata for sample in scores if sample.score.metadata]
        values = {
            m.name: m.value(outputs) if outputs else math.nan for m in SCORERS[scorer_name].measures
        }
        return {name: value for name, value in values.items() if not math.isnan(value)}

    return compute


class BatchScorer(SignedScorer):
    """A scorer whose `judge` can also be called by itself, as the Python API does."""

    def __init__(self, score: Scorer, signature: str, judge: Judge) -> None:
        super().__init__(score, signature)
        self.judge = judge


def in_batches(judge: Judge, signature: str) -> SignedScorer:
    """`signature` names all that decides the facts: the scorer's version and its weights."""
    batcher = Batcher(judge, quiet=0.02)
    signature += f" answers:{answers.VERSION}"

    async def score(state: TaskState, target: Target) -> Score:
        with plain_errors():
            if KEY not in state.metadata:
                raise UserError("witbench's scorers need the samples of a witbench task. Use one.")
            answer = read_answer(Item.model_validate(state.metadata[KEY]), state.output)
            facts = dict(await batcher.submit(answer))
        value, explanation = facts.pop("value"), facts.pop("explanation", None)
        facts |= {"signature": signature, "epoch": state.epoch, "position": answer.item.position}
        return Score(
            value=value,
            answer=answer.text,
            explanation=f"failed: {answer.failure}" if answer.failure else explanation,
            metadata=facts,
        )

    return BatchScorer(score, signature, judge)


def answered_only(judge: Judge) -> Judge:
    """Keep failed answers from `judge`. They get no facts, and so count against the system."""

    def judge_all(batch: list[Answer]) -> list[dict[str, Any]]:
        answered = [answer for answer in batch if not answer.failure]
        found = iter(judge(answered) if answered else ())
        return [{"value": False} if answer.failure else next(found) for answer in batch]

    return judge_all


def yes_or_no(name: str, version: int, test: Callable[[Answer], bool]) -> Scorer:
    """The scorer behind a `share(name)`."""
    return in_batches(
        lambda answers: [dict.fromkeys(("value", name), test(answer)) for answer in answers],
        f"{name}:{version}",
    )


def references_of(answer: Answer, scorer_name: str) -> list[str]:
    if not answer.item.references:
        raise UserError(f"{scorer_name} needs references, and the data has none. Leave it out.")
    return answer.item.references
