"""Texts with people's ratings, from a file, a gold corpus or a stored study."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from witbench.harness import workspace
from witbench.harness.benchmarks import TASKS, TaskDefinition
from witbench.harness.data.catalogue import CORPORA
from witbench.harness.data.downloads import fetch
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.items import Kind
from witbench.harness.ratings.analysis.attribution import by_question
from witbench.harness.ratings.importing.files import FileOptions, Rating, read_ratings
from witbench.harness.ratings.scales import FUNNINESS, SUCCESSFUL, Scale
from witbench.harness.ratings.store import counted_ratings, stored_studies
from witbench.harness.ratings.studies import Study
from witbench.harness.text import one_line
from witbench.scorers.calibration.correlation import MIN_TEXTS
from witbench.scorers.checks.language import is_in

MAX_TEXTS = 20_000
REFERENCE = "control/reference"
GOLD = [name for name, corpus in CORPORA.items() if corpus.all_test]

_LANGUAGE_SAMPLE = 50


class Text(NamedTuple):
    system: str
    prompt: str
    answer: str

    @property
    def whole(self) -> str:
        """An answer that was told to start with its prompt has it already."""
        repeats = self.answer.startswith(self.prompt)
        return self.answer if repeats else f"{self.prompt} {self.answer}"


class Unit(NamedTuple):
    sides: tuple[Text, ...]
    """One text, or the two of a vote."""
    ratings: list[float]


@dataclass(frozen=True)
class Rated:
    label: str
    question: str
    scale: Scale | None
    units: list[Unit]
    """In the order of a hash. A file's own order can follow the ratings, and so give them away."""
    task: str = ""
    """Known for a study that was made from logs, as is its language."""
    language: str = ""

    @property
    def texts(self) -> list[Text]:
        return list(dict.fromkeys(text for unit in self.units for text in unit.sides))

    @property
    def signature(self) -> str:
        return digest(self.units)


def read_rated(source: str, options: FileOptions) -> Rated:
    """`source` is a gold corpus or a path."""
    if source in GOLD:
        path, label = fetch(CORPORA[source]), source
        options = replace(options, scale=options.scale or "1-5")
    elif (path := workspace.user_path(source)).is_file():
        label = path.name
    else:
        raise UserError(f"There is no file {path}. Give a rating file, or {' or '.join(GOLD)}.")
    found = read_ratings(path, options)
    return _grouped(label, found.ratings, found.scale, options.question)


def stored_study(name: str | None, question: str | None) -> Rated:
    if not (studies := stored_studies(rated=True)):
        raise UserError(f"No ratings are stored here. Give --ratings a file, or {GOLD[0]}.")
    if (name := name or (min(studies) if len(studies) == 1 else None)) not in studies:
        raise UserError(f"Give --study one of the rated studies: {', '.join(studies)}.")
    study = studies[name]
    rated = _grouped(study.name, _unblinded(study, counted_ratings(study)), study.scale, question)
    return replace(rated, task=study.task, language=study.language)


def _unblinded(study: Study, ratings: Sequence[Rating]) -> list[Rating]:
    """A text that several wrote is the reference's before a system's, and a control's last."""
    entrants = sorted(study.entrants, key=lambda e: (e.name == REFERENCE, not is_control(e.name)))
    writer = {output.key: entrant.name for entrant in entrants for output in entrant.outputs}
    return [
        rating._replace(
            system=writer.get(rating.key, rating.system),
            rival_system=writer.get(rating.rival_key, rating.rival_system),
        )
        for rating in ratings
    ]


def is_control(system: str) -> bool:
    return system.startswith("control/")


def _grouped(
    label: str, ratings: Sequence[Rating], scale: Scale | None, question: str | None
) -> Rated:
    asked = by_question(ratings)
    usual = SUCCESSFUL if SUCCESSFUL in asked else FUNNINESS
    question = question or (min(asked) if len(asked) == 1 else usual)
    if question not in asked:
        raise UserError(f"Give --question one of those in {label}: {', '.join(asked)}.")
    of_unit: dict[object, list[Rating]] = defaultdict(list)
    for rating in asked[question]:
        of_unit[rating.unit].append(rating)
    is_vote = bool(scale and scale.is_pairwise)
    units = [
        Unit(min(_sides(rating, is_vote) for rating in same), sorted(r.value for r in same))
        for same in of_unit.values()
    ]
    if sum(all(text.answer for text in unit.sides) for unit in units) < MIN_TEXTS:
        raise UserError(
            f"{label} has under {MIN_TEXTS} rated texts. Add some, or if it names them only by "
            "id, bind it to its logs with `witbench ratings import`."
        )
    if len(units) > MAX_TEXTS:
        raise UserError(f"{label} is over the limit of {MAX_TEXTS:,} rated texts. Take a sample.")
    return Rated(label, question, scale, sorted(units, key=lambda u: (digest(u.sides), u.ratings)))


def _sides(rating: Rating, is_vote: bool) -> tuple[Text, ...]:
    sides = [(rating.system, rating.text), (rating.rival_system, rating.rival)][: 1 + is_vote]
    return tuple(Text(system, one_line(rating.context), one_line(text)) for system, text in sides)


def likely_task(texts: Sequence[Text]) -> TaskDefinition:
    """Choose a task by the texts' language, and by whether they have prompts."""
    sample = [text for text in texts if text.answer][:_LANGUAGE_SAMPLE]
    half = len(sample) / 2
    prompted = sum(bool(text.prompt) for text in sample) > half
    if sum(is_in("en", text.answer) for text in sample) > half:
        kind = Kind.CONTINUATION if prompted else Kind.WHOLE_JOKE
    elif sum(is_in("ru", text.answer) for text in sample) > half:
        kind = Kind.TOPICAL_JOKE
    elif prompted:
        kind = Kind.TRANSLATION
    else:
        raise UserError("The texts read as neither English nor Russian. If they are, give --task.")
    load_plugins()
    fitting = (task for task in TASKS.values() if task.kind is kind)
    return next(task for task in fitting if kind is not Kind.TOPICAL_JOKE or task.language == "ru")
