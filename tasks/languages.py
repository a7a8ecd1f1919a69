"""What the tasks of jokes do in another language than their own."""

from collections.abc import Mapping, Sequence
from typing import Any

from inspect_ai import Task

from witbench.harness.benchmarks import TaskDefinition
from witbench.harness.data.languages.names import NAMES
from witbench.harness.items import Item
from witbench.scorers.checks.form import has_joke_model
from witbench.tasks.assembly import build

_ENGLISH_ONLY = ("identifier_rate",)
_UNRANKED = (
    "`wit` cannot judge this task in {name}, so ranks wait for a grader (`witbench leaderboard "
    "--grader MODEL`) or for people (`witbench ratings serve`). `success` has only the checks of "
    "form that need no joke model."
)


def language_request(language: str) -> str:
    """Give what an English prompt adds to "a joke" to ask for it in a language."""
    return "" if language == "en" else f" in {NAMES[language]}"


def build_jokes(
    definition: TaskDefinition,
    items: Sequence[Item],
    options: Mapping[str, Any],
    scoring: Mapping[str, Any],
    notes: Sequence[str],
    **record: Any,
) -> Task:
    """As `build`, with those of the task's scorers and columns that apply to these items."""
    language = items[0].language
    unfit, beside = list(_ENGLISH_ONLY * (language != "en")), list(definition.beside)
    if language != definition.language:
        options, scoring = {**options, "language": language}, {**scoring, "language": language}
        record["data"] += f", in {NAMES[language]}"
    if not has_joke_model(definition.name, language):
        unfit, beside = [*unfit, "wit"], ["success", *beside]
        notes = [*notes, _UNRANKED.format(name=NAMES[language])]
    usual = ",".join(name for name in definition.scorers.split(",") if name not in unfit)
    note = " ".join(filter(None, notes))
    scoring = {"scorers": usual, **scoring}
    return build(definition, items, options, scoring, note=note, beside=beside, **record)
