"""`witbench ratings pairs`."""

import json
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter, validators

from witbench.harness import workspace
from witbench.harness.api.scoring import task_of_whole_jokes
from witbench.harness.benchmarks import TaskDefinition
from witbench.harness.errors import UserError
from witbench.harness.items import Item
from witbench.harness.ratings import preferences
from witbench.harness.ratings.preferences import Preference
from witbench.harness.ratings.store import stored_studies, study_named
from witbench.harness.ratings.studies import Study
from witbench.harness.runs.running import load_definition
from witbench.harness.terminal import tell

Flag = Annotated[bool, Parameter(negative="")]

PEOPLE = "people"
USUAL_GAP = 0.5


def pairs(
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    study: str | None = None,
    grader: str | None = None,
    task: str | None = None,
    question: str | None = None,
    min_gap: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None,
    chat: Flag = False,
    overwrite: Flag = False,
) -> None:
    """Write the votes or ratings of one study, or of one grader, as preference pairs for TRL.

    Args:
        output: A JSONL file with `prompt`, `chosen`, `rejected` and `judged_by`.
        study: The default is people's latest. A model's study is taken only if it is named.
        grader: Take this model's votes in its latest arena, in place of a study.
        task: The task whose prompts are written, for ratings that were collected elsewhere.
        question: The default is funniness, or `successful` of JOKER's judgements.
        min_gap: The least difference of two mean ratings that makes a pair. The default is 0.5.
        chat: Write conversations, with the task's instruction, for a chat model.
        overwrite: Replace a different file of that name.
    """
    if (path := workspace.user_path(output)).suffix.lower() != ".jsonl":
        raise UserError("The pairs are written as JSON lines. End --output in .jsonl.")
    if grader:
        if study or question or min_gap:
            raise UserError("--study, --question and --min-gap are not for --grader. Drop them.")
        (own_task, found), judge, source = preferences.of_grader(grader), grader, "Its arena"
    else:
        chosen = study_named(study) if study else _latest_of_people()
        if min_gap and chosen.scale.is_pairwise:
            raise UserError(f"{chosen.name} has votes, not ratings. Leave out --min-gap.")
        found = preferences.of_study(chosen, question, min_gap or USUAL_GAP)
        own_task, judge, source = chosen.task, chosen.by_model or PEOPLE, f"The study {chosen.name}"
    if not found:
        raise UserError(
            f"{source} prefers no text to another for the same prompt. Collect more, or choose "
            "another."
        )
    definition = _task_for(task or own_task, found)
    rows = (_row(pair, _item(pair, definition), chat) | {"judged_by": judge} for pair in found)
    content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    if path.exists() and not overwrite and path.read_bytes() != content:
        raise UserError(f"{path} exists. Give another --output, or --overwrite.")
    workspace.write_atomically(path, content)
    tell(
        f"{source} gave {len(found):,} pairs, judged by {judge}. Test a model that is trained on "
        "them on other items than these."
    )
    print(path)


def _latest_of_people() -> Study:
    if not (studies := list(stored_studies(rated=True).values())):
        of_models = ", ".join(stored_studies(rated=True, models_too=True))
        raise UserError(
            "No ratings by people are stored. Collect some, or take a model's with --grader"
            + (f" or with --study: {of_models}." if of_models else ".")
        )
    if others := ", ".join(each.name for each in studies[:-1]):
        tell(f"Other studies, for --study: {others}.")
    return studies[-1]


def _item(pair: Preference, task: TaskDefinition | None) -> Item | None:
    return task.item_for(pair.context, None) if task and task.item_for else None


def _task_for(name: str, found: list[Preference]) -> TaskDefinition | None:
    """Texts that were rated with no prompt are whole jokes. Other prompts stay as they are."""
    if name:
        return load_definition(name)
    return None if any(pair.context for pair in found) else task_of_whole_jokes()


def _row(pair: Preference, item: Item | None, chat: bool) -> dict[str, Any]:
    texts = {"chosen": pair.chosen, "rejected": pair.rejected}
    if chat:
        turns = (
            {"system": item.system, "user": item.instruction} if item else {"user": pair.context}
        )
        prompt = [{"role": role, "content": text} for role, text in turns.items() if text]
        replies = {key: [{"role": "assistant", "content": text}] for key, text in texts.items()}
        return {"prompt": prompt, **replies}
    # TRL joins prompt and text with nothing between them, and a lead-in ends with the first words.
    begun = item.first_words if item else ""
    rest = {key: f" {text.removeprefix(begun).lstrip()}" for key, text in texts.items()}
    return {"prompt": (item.lead_in or item.plain) if item else pair.context, **rest}
