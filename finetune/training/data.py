"""Jokes to train and validate on, away from every test item."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from witbench.finetune.training.job import RecipeSettings
from witbench.harness.benchmarks import DEFAULT_TASK, TaskDefinition
from witbench.harness.data.catalogue import corpora_for
from witbench.harness.data.corpora import STARTER, away_from, held_out_jokes, in_split, load_jokes
from witbench.harness.data.jokes import Joke, long_and_distinct
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import Kind
from witbench.harness.runs.running import load_definition
from witbench.harness.terminal import tell

Example = TypeVar("Example")


class JokeTaskSettings(RecipeSettings):
    task: str = DEFAULT_TASK
    """The task whose prompts and data it learns: a name, or FILE.py@NAME."""

    @property
    def definition(self) -> TaskDefinition:
        found = load_definition(self.task)
        if found.to_items is None:
            raise UserError(f"This recipe cannot train for {self.task}. Choose a task of jokes.")
        return found


@dataclass(frozen=True)
class TrainingJokes:
    train: list[Joke]
    validation: list[Joke]
    rows: dict[str, int]
    """How many rows of the data were trained on, held out or left out for each reason."""
    kept_from: list[str]
    """The other data whose test items no training joke is near."""


def training_jokes(settings: RecipeSettings, kind: Kind = Kind.CONTINUATION) -> TrainingJokes:
    found = load_jokes(settings.data, kind)
    if kind is Kind.TOPICAL_JOKE and not found.jokes[0].punchline:
        raise UserError(f"{settings.data} has topics but no jokes to learn. Add the column `text`.")
    usable = long_and_distinct(found.jokes) if kind is Kind.WHOLE_JOKE else found.jokes
    return held_apart(usable, len(found.skipped) + len(found.jokes) - len(usable), settings, kind)


def held_apart(
    texts: Sequence[Joke], unusable: int, settings: RecipeSettings, kind: Kind
) -> TrainingJokes:
    train, validation, test = (
        in_split(texts, split, settings.data) for split in ("train", "validation", "test")
    )
    tell(f"Keeping {len(texts):,} rows of {settings.data} away from the test items.")
    others = _other_test_items(settings.data, kind)
    held_out = [*test, *(joke for jokes in others.values() for joke in jokes)]
    rows = {"unusable": unusable, "test": len(test)}
    train, validation = draw_apart(train, validation, held_out, away_from, settings, rows)
    return TrainingJokes(train, validation, rows, list(others))


def draw_apart(
    train: Sequence[Example],
    validation: Sequence[Example],
    held_out: Sequence[Example],
    away: Callable[[Sequence[Example], Sequence[Example]], list[Example]],
    settings: RecipeSettings,
    rows: dict[str, int],
) -> tuple[list[Example], list[Example]]:
    """A seeded sample of each part, away from `held_out` and the other. `rows` gets the counts."""
    given = len(train) + len(validation)
    validation = away(validation, held_out)
    train = away(train, [*held_out, *validation])
    rows["near_held_out"] = given - len(train) - len(validation)
    train, validation = (
        sorted(part, key=lambda example: digest(settings.seed, repr(example)))
        for part in (train, validation)
    )
    if not validation:
        # A short file can miss the validation split by chance.
        validation, train = train[: len(train) // 10 + 1], train[len(train) // 10 + 1 :]
    if not train:
        raise UserError(
            f"{settings.data} leaves nothing to train on ({_listed(rows)}). Use data with more "
            "rows that are not test items."
        )
    train, validation = train[: settings.max_examples], validation[: settings.max_validation]
    rows |= {"train": len(train), "validation": len(validation)}
    tell(f"Rows of {settings.data}: {_listed(rows)}.")
    return train, validation


def _listed(rows: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {kind.replace('_', ' ')}" for kind, count in rows.items() if count)


def _other_test_items(data: str, kind: Kind) -> dict[str, list[Joke]]:
    """The sets that are all test data, and the test split of each other corpus on this machine."""
    names = [name for name, c in corpora_for(kind).items() if c.all_test or c.is_here]
    found = {}
    for name in (STARTER, *names):
        try:
            if name != data:
                found[name] = held_out_jokes(name, kind)
        except UserError as error:
            tell(
                f"Training cannot be kept away from {name}. {error} A board on it will leave this "
                "checkpoint unranked if the two overlap."
            )
    return found
