"""A language model's choice between an output and its reference, asked in both orders."""

import os
from collections.abc import Sequence
from typing import Any

from inspect_ai.model import Model, get_model, model_roles
from inspect_ai.scorer import NOANSWER, Score, Scorer, Target
from inspect_ai.solver import TaskState
from inspect_ai.util import collect

from witbench.harness import answers
from witbench.harness.answers import Answer, read_answer
from witbench.harness.errors import UserError, first_line
from witbench.harness.inspect_glue import SignedScorer, plain_errors
from witbench.harness.items import KEY, Item
from witbench.harness.measures import Facts, Measure, fault
from witbench.harness.ratings.grading.grader import Rejected, ask_grader, grader_signature
from witbench.harness.ratings.grading.prompts import POINTS_FOR_A
from witbench.harness.runs.samples import ASK_AGAIN
from witbench.harness.terminal import tell
from witbench.scorers.wrapper import measured_by, references_of

VERSION = 1
ROLE = "grader"
VARIABLE = "WITBENCH_GRADER"
"""Names it for the commands that take no roles, such as `witbench run`."""


async def _reply(model: Model, item: Item, first: str, second: str) -> str | UserError | None:
    try:
        return await ask_grader(model, item, first, second)
    except UserError as error:
        return error


async def _facts(model: Model, answer: Answer) -> dict[str, Any]:
    if answer.failure:
        return {"value": 0.0, "explanation": f"failed: {answer.failure}"}
    item = answer.item
    constant = None if item.references else item.decoys.get("constant")
    rival = constant or references_of(answer, "judge")[0]
    orders = [(answer.text, rival), (rival, answer.text)]
    first, second = replies = await collect(*(_reply(model, item, *order) for order in orders))
    # Raised only now, so that one order's failure does not cancel the other's call.
    if isinstance(first, UserError) or isinstance(second, UserError):
        errors = [reply for reply in replies if isinstance(reply, UserError)]
        if fatal := [error for error in errors if not isinstance(error, Rejected)]:
            raise fatal[0]
        unjudged = {"judge_unparsable": True, ASK_AGAIN: True}
        return {"value": NOANSWER, "explanation": str(errors[0]), **unjudged}
    said = f"as A: {first or 'unparsable'}; as B: {second or 'unparsable'}"
    if first is None or second is None:
        return {"value": NOANSWER, "explanation": said, "judge_unparsable": True}
    points = POINTS_FOR_A[first], 1 - POINTS_FOR_A[second]
    facts = {"points": sum(points) / 2, "judge_inconsistent": points[0] != points[1]}
    return {"value": facts["points"], "explanation": said, **facts}


def _in_role() -> Model | None:
    return get_model(role=ROLE) if ROLE in model_roles() else None


def _grader(name: str | None) -> Model | None:
    """Never the model under test, which Inspect would supply by default."""
    if name and ROLE in model_roles():
        raise UserError(f"The grader is named twice. Leave out --model-role {ROLE}.")
    name = name or os.environ.get(VARIABLE)
    try:
        return get_model(role=ROLE, default=name) if name else _in_role()
    except ValueError as error:
        raise UserError(f"Cannot use the grader {name}: {first_line(error)}.") from None


def _signature(model: Model | None) -> str:
    return f"judge:{VERSION} {model and grader_signature(model)} answers:{answers.VERSION}"


def _wins(outputs: Sequence[Facts]) -> list[tuple[float, bool]]:
    """A failed item loses. One that the grader could not judge says nothing of the system."""
    return [(facts.get("points", 0), not facts.get("judge_unparsable")) for facts in outputs]


@measured_by(
    Measure("judge", _wins, meaning="how often a grader prefers the output to the reference"),
    fault("judge_unparsable", "the share of items on which the grader gave no verdict"),
    fault("judge_inconsistent", "the share of items whose verdict changed with the order"),
)
def judge(grader: str | None = None) -> Scorer:
    """The win rate against the reference, or where there is none against the constant control.

    Args:
        grader: Any Inspect model, in place of `--model-role grader=MODEL`.
    """

    told = False

    def require_model() -> Model:
        if (model := named if grader else _in_role() or named) is None:
            raise UserError(
                f"The judge needs a model. Give inspect --model-role {ROLE}=MODEL, give "
                f"calibrate --grader MODEL, or set {VARIABLE}."
            )
        return model

    async def score(state: TaskState, target: Target) -> Score:
        nonlocal told
        with plain_errors():
            if KEY not in state.metadata:
                raise UserError("The judge needs the samples of a witbench task. Use one.")
            answer = read_answer(Item.model_validate(state.metadata[KEY]), state.output)
            facts = await _facts(model := require_model(), answer)
        value, explanation = facts.pop("value"), facts.pop("explanation")
        if facts.get(ASK_AGAIN) and not told:
            told = True
            tell(f"{explanation} Such items stay out of `judge` until a later run gets a verdict.")
        where = {"epoch": state.epoch, "position": answer.item.position}
        metadata = facts | where | {"signature": _signature(model)}
        return Score(value=value, answer=answer.text, explanation=explanation, metadata=metadata)

    with plain_errors():
        named = _grader(grader)
        return SignedScorer(score, _signature(named), require_model)
