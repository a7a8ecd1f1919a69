"""The Russian preset of `topical`, with a system prompt, after FunLMs."""

from collections.abc import Sequence
from typing import Any

from inspect_ai import Task, task
from inspect_ai.model import Model

from witbench.harness import workspace
from witbench.harness.benchmarks import TaskDefinition
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.jokes import Joke
from witbench.harness.data.languages.identifying import WrongLanguage
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import active_model
from witbench.harness.items import Item, Kind
from witbench.harness.options import checked
from witbench.harness.runs.prompts import prompt_manifest
from witbench.harness.tables.text_files import read_text
from witbench.tasks import topical
from witbench.tasks.assembly import build, skipped_note

SYSTEM_PROMPT = (
    "Ты пишешь для юмористической передачи. Сочини одну короткую новую шутку с неожиданной "
    "концовкой. Не груби и никого не обижай. В ответе дай только саму шутку."
)

TOPICAL_RU: TaskDefinition = TaskDefinition(
    name="topical_ru",
    kind=Kind.TOPICAL_JOKE,
    language="ru",
    columns=("topic", "text"),
    prompt_name="topic",
    grader_question="Which is the funnier joke on the topic?",
    scorers="wit,success,recited,repetition,unfinished,similarity,copying,diversity",
    decoding={"max_tokens": 150},
    to_items=lambda jokes: to_items(jokes),
    item_for=lambda text, model: to_items([Joke("1", text, "")], system=_system_for(model))[0],
)


@task
@checked
def topical_ru(
    data: str = "starter",
    split: str | None = None,
    system_prompt: bool | str | None = None,
    **scoring: Any,
) -> Task:
    """Write a Russian joke on a topic.

    Args:
        data: `starter`, a corpus name, or a file with `topic` and, optionally, `text`.
        split: `train`, `validation` or `test`. Without it, a corpus gives its test split and a
            file gives every row.
        system_prompt: `true`, `false`, or a text file that holds one. By default a checkpoint
            gets what it was trained with, and any other model the built-in one.
        scoring: As for `punchline`.
    """
    try:
        found = select_jokes(data, split, TOPICAL_RU.kind, TOPICAL_RU.language)
    except WrongLanguage as error:
        raise UserError(f"{error} That is an option of `topical`, so use that task.") from None
    system = _system_for(active_model(), system_prompt)
    own = "" if system == SYSTEM_PROMPT else f" {digest(system)[:6]}"
    return build(
        TOPICAL_RU,
        to_items(found.jokes, found.corpus, system),
        {"data": found.source, "split": split},
        scoring,
        data=found.label,
        training_split=found.training_split,
        note=skipped_note(found.skipped, "lack a topic or a text"),
        prompting=f"system prompt{own}" if system else "",
    )


def system_text(choice: bool | str) -> str:
    if isinstance(choice, bool):
        return SYSTEM_PROMPT if choice else ""
    return read_text(workspace.user_path(choice)).strip()


def _system_for(model: Model | None, choice: bool | str | None = None) -> str:
    manifest = prompt_manifest(model)
    if choice is None and manifest and manifest.task == TOPICAL_RU.name:
        return manifest.system_prompt
    return system_text(True if choice is None else choice)


def to_items(jokes: Sequence[Joke], corpus: str | None = None, system: str = "") -> list[Item]:
    preset = {"task": TOPICAL_RU.name, "system": system}
    return [item.model_copy(update=preset) for item in topical.to_items(jokes, corpus, "ru")]
