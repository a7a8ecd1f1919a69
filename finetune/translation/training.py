"""Translating puns with one model, or with the paper's three."""

from pathlib import Path
from typing import Any

from pydantic import Field

from witbench.finetune.training.job import Folders, Trained
from witbench.finetune.translation.data import TrainingPuns, training_puns
from witbench.finetune.translation.seq2seq import Example, Seq2SeqSettings, train_model
from witbench.harness import workspace
from witbench.harness.data.joker_files import Pun
from witbench.harness.data.languages import find_language
from witbench.harness.errors import UserError
from witbench.harness.models.checkpoints import STEPS, find_checkpoint
from witbench.systems.three_step import joined, joining_template
from witbench.tasks.wordplay import WORDPLAY

_MEANINGS = "meanings_"


class Settings(Seq2SeqSettings):
    language: str = "fr"
    prefix: str = Field(default="", pattern=r"^[^{}|]*$")
    """Goes before the translator's input. `LANGUAGE` in it becomes the language's name."""
    order: str | None = None
    """Of the three fields in the translator's input. Without it, one model translates directly."""
    # Steps 1 and 2 take these in place of the translator's, where they are set.
    meanings_base: str | None = None
    meanings_data: str | None = None
    meanings_epochs: float | None = Field(default=None, gt=0)
    meanings_learning_rate: float | None = Field(default=None, gt=0)
    meanings_batch_size: int | None = Field(default=None, ge=1)
    meanings_max_source_tokens: int | None = Field(default=None, ge=2)
    meanings_max_target_tokens: int | None = Field(default=None, ge=2)

    @property
    def meanings_changes(self) -> dict[str, Any]:
        given = self.model_dump(exclude_none=True).items()
        return {k.removeprefix(_MEANINGS): v for k, v in given if k.startswith(_MEANINGS)}


def train(settings: Settings, folders: Folders) -> Trained:
    language = find_language(settings.language)
    prefix = settings.prefix.replace("LANGUAGE", language.name)
    if settings.meanings_changes and not settings.order:
        raise UserError("A direct model has no steps for `meanings_` settings. Leave them out.")
    template = prefix + (joining_template(settings.order) if settings.order else "{source}")
    puns = training_puns(settings, settings.language, annotated=bool(settings.order))
    if not puns.train[0].references:
        raise UserError(f"{puns.label} has no `{settings.language}` translations. Add them.")
    # A missing base shows now, and not after two other models have been trained.
    find_checkpoint(settings.base)

    def example(pun: Pun) -> Example:
        return Example(_translator_input(template, pun, bool(settings.order)), pun.references)

    outcome: dict[str, Any] = {}
    data, target = {"translation": puns}, folders.checkpoint
    if settings.order:
        outcome, annotated = _train_meanings(settings, puns, folders)
        data = dict.fromkeys(outcome, annotated) | data
        target /= "translation"
        _list_unmatched(puns, folders.checkpoint)
    dataset = puns.dataset(example, language.letters)
    outcome["translation"] = train_model(dataset, settings, folders.progress, target)
    examples = [joke for used in data.values() for joke in used.examples]
    return Trained(
        task=WORDPLAY.name,
        examples=list(dict.fromkeys(examples)),
        rows=puns.rows,
        outcome=outcome,
        prompt=template,
        note=_accuracies(outcome, data),
    )


def _translator_input(template: str, pun: Pun, three_step: bool) -> str:
    if not three_step:
        return template.format(source=pun.source)
    meanings = {"first_meaning": pun.location, "both_meanings": pun.interpretation}
    return joined(template, {"source": pun.source, **meanings})


def _train_meanings(
    settings: Settings, puns: TrainingPuns, folders: Folders
) -> tuple[dict[str, Any], TrainingPuns]:
    own = settings.model_copy(update=settings.meanings_changes)
    if own.data != settings.data:
        puns = training_puns(own, own.language, annotated=True, held_out=puns.test)
    datasets = (
        puns.dataset(lambda pun: Example(pun.source, [pun.location])),
        puns.dataset(lambda pun: Example(pun.source, [pun.interpretation])),
    )
    outcome = {}
    for step, dataset in zip(STEPS, datasets, strict=False):
        named = own.model_copy(update={"name": step})
        outcome[step] = train_model(dataset, named, folders.progress, folders.checkpoint / step)
    return outcome, puns


def _list_unmatched(puns: TrainingPuns, folder: Path) -> None:
    if puns.unmatched:
        workspace.write_atomically(folder / "unmatched_ids.log", "\n".join(puns.unmatched) + "\n")


def _accuracies(outcome: dict[str, Any], data: dict[str, TrainingPuns]) -> str:
    figures = [
        "{step} {value} ({low}–{high}) on {n} of {data}".format(
            step=step.replace("_", " "), data=data[step].label, **result["exact_match"]
        )
        for step, result in outcome.items()
        if result["exact_match"]
    ]
    return f"Exact match on held-out puns: {'; '.join(figures)}." if figures else ""
