"""The scorers' verdict on a draft, as advice to its writer. They are never shown a reference."""

import copy

from inspect_ai.scorer import Score, Target
from inspect_ai.solver import TaskState

from witbench.harness.benchmarks import definition_of
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import signature_of
from witbench.harness.items import KEY, Kind
from witbench.scorers.copying import copying
from witbench.scorers.success import success
from witbench.scorers.translation.untranslated import untranslated
from witbench.systems.drafting import Draft

_ADVICE = {
    "empty": "it is empty",
    "in_language": "it is not in the language that was asked for",
    "whole": "it is unfinished",
    "fluent": "it does not read fluently",
    "no_loop": "it repeats itself",
    "fits": "it does not fit what you were given",
    "not_plain": "it reads as a plain statement, not as a joke",
    "not_copied": "it copies the prompt or a known joke",
    "untranslated": "it is still in English",
}


class Checks:
    def __init__(self, task: str, language: str) -> None:
        # `success` does not judge translations, and their own scorers need the references.
        translates = definition_of(task).kind is Kind.TRANSLATION
        own = (
            {"untranslated": untranslated()}
            if translates
            else {"success": success(task, language=language)}
        )
        self._scorers = {**own, "copying": copying()}
        # `wit` is the checks of `success`, and one more verdict of the same model.
        self.names = [*self._scorers, *["wit"] * ("success" in own)]
        self.identity = digest([*map(signature_of, self._scorers.values())])

    async def faults(self, state: TaskState, draft: Draft) -> list[str]:
        if draft.answer.failure:
            return [draft.answer.failure]
        shown = copy.copy(state)
        shown.metadata, shown.output = (
            {KEY: draft.item.without_answers().model_dump()},
            draft.output,
        )
        found = ["whole"] * draft.answer.cut_off
        for name, scorer in self._scorers.items():
            found += _faults(name, await scorer(shown, Target("")))
        return list(dict.fromkeys(found))


def _faults(scorer: str, score: Score | None) -> list[str]:
    if score is None or bool(score.value) == (scorer == "success"):
        return []
    if scorer == "success":
        return (score.explanation or scorer).removeprefix("fails: ").split(", ")
    return ["not_copied" if scorer == "copying" else scorer]


def verdict(faults: list[str]) -> str:
    if not faults:
        return "The draft passes every check."
    advice = [_ADVICE.get(fault, f"it fails the check `{fault}`") for fault in faults]
    return f"The draft fails: {'; '.join(advice)}."
