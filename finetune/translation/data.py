"""Puns to train, validate and test on, with no training pun near a test item."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from witbench.finetune.training.data import draw_apart
from witbench.finetune.training.job import RecipeSettings
from witbench.finetune.translation.seq2seq import Dataset, Example
from witbench.harness.data.catalogue import CORPORA
from witbench.harness.data.corpora import STARTER
from witbench.harness.data.joker_files import Pun
from witbench.harness.data.jokes import Joke
from witbench.harness.data.puns import SEMEVAL, PunSelection, puns_in_split, select_puns
from witbench.harness.data.splits import near_any
from witbench.harness.errors import UserError
from witbench.harness.terminal import tell


@dataclass(frozen=True)
class TrainingPuns:
    label: str
    train: list[Pun]
    validation: list[Pun]
    test: list[Pun]
    rows: dict[str, int]
    unmatched: list[str]
    """Ids of the puns that no annotation joined."""

    def dataset(self, example: Callable[[Pun], Example], letters: str = "") -> Dataset:
        train, validation, test = (
            [example(pun) for pun in part] for part in (self.train, self.validation, self.test)
        )
        return Dataset(train, validation, test, letters)

    @property
    def examples(self) -> list[Joke]:
        return [Joke(p.id, p.source, text) for p in self.train for text in p.references or [""]]


def training_puns(
    settings: RecipeSettings,
    language: str,
    *,
    annotated: bool,
    held_out: Sequence[Pun] = (),
) -> TrainingPuns:
    found = select_puns(settings.data, None, language, whole=True)
    usable, unmatched = _annotated(found) if annotated else (found.puns, [])
    train, validation = (puns_in_split(usable, s, found.sources) for s in ("train", "validation"))
    tests = [*puns_in_split(found.puns, "test", found.sources), *held_out, *_other_test_items()]
    test = puns_in_split(usable, "test", found.sources)
    rows = {f"that {why}".replace(" ", "_"): len(ids) for why, ids in found.left_out.items()}
    rows |= {"unmatched": len(unmatched), "test": len(test)}
    train, validation = draw_apart(train, validation, tests, _away_from, settings, rows)
    return TrainingPuns(found.label, train, validation, test, rows, unmatched)


def _annotated(found: PunSelection) -> tuple[list[Pun], list[str]]:
    usable = [pun for pun in found.puns if pun.location and pun.interpretation]
    if not usable:
        raise UserError(
            f"No pun of {found.label} has its pun word and meanings. Add the task 1 file of the "
            "same English texts: --data TASK3,TASK1."
        )
    if unmatched := [pun.id for pun in found.puns if not (pun.location and pun.interpretation)]:
        tell(f"{len(unmatched):,} puns match no annotation, such as {', '.join(unmatched[:5])}.")
    return usable, unmatched


def _away_from(puns: Sequence[Pun], held_out: Sequence[Pun]) -> list[Pun]:
    near = near_any([pun.source for pun in puns], [pun.source for pun in held_out])
    return [pun for pun, is_near in zip(puns, near, strict=True) if not is_near]


def _other_test_items() -> list[Pun]:
    names = [STARTER, SEMEVAL] if CORPORA[SEMEVAL].is_here else [STARTER]
    return [pun for name in names for pun in select_puns(name, None, "fr").puns]
