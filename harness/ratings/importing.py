"""Files into studies, with each rating counted once however often it is read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from witbench.harness.errors import UserError
from witbench.harness.ratings.columns import FileOptions
from witbench.harness.ratings.files import ratings_in, read_rating_table, refuse
from witbench.harness.ratings.records import ANONYMOUS, Rating, after_code_pages
from witbench.harness.ratings.sheets import codes_in, read_sheet
from witbench.harness.ratings.store import Visit
from witbench.harness.ratings.studies import Study, checked_name
from witbench.harness.tables import Table

SURE_COPY = 20
"""So many ratings without one disagreement are the same person's."""

_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm", ".json", ".jsonl"}


@dataclass(frozen=True)
class Batch:
    path: Path
    study: Study
    ratings: list[Rating]
    columns: Sequence[str] = ()
    flags: Sequence[Visit] = ()
    names_raters: bool = True


def read_batches(
    paths: Sequence[Path], options: FileOptions, studies: Sequence[Study], name: str | None = None
) -> list[Batch]:
    """A batch a file. Our own sheets go to their study, and other files to the one named."""
    files = list(dict.fromkeys(file for path in paths for file in _files(path)))
    stems = Counter(stem for _, stem in {(file.parent, file.stem) for file in files})
    study_of = {code: study for study in studies for code in study.units}
    batches = []
    for file in files:
        table = read_rating_table(file, options)
        if codes := codes_in(table):
            known = next((study_of[code] for code in codes if code in study_of), None)
            batches.append(_sheet(table, file, known, options, name))
            continue
        batch = _foreign(table, file, options, {study.name: study for study in studies}, name)
        if stems[file.stem] > 1 and not batch.names_raters:
            ratings = [r._replace(rater=f"{file.parent.name}/{r.rater}") for r in batch.ratings]
            batch = replace(batch, ratings=ratings)
        batches.append(batch)
    if not any(batch.ratings or batch.flags for batch in batches):
        raise UserError(f"{paths[0]} holds no ratings. Give files that were filled in.")
    return batches


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    # Excel keeps a `~$` file beside each one that is open.
    inside = (file for file in sorted(path.iterdir()) if not file.name.startswith(("~$", ".")))
    return [file for file in inside if file.suffix.lower() in _SUFFIXES]


def _sheet(
    table: Table, path: Path, study: Study | None, options: FileOptions, name: str | None
) -> Batch:
    if study is None:
        raise UserError(
            f"{path} is a sheet of a study that this workspace lacks. Set WITBENCH_HOME to the "
            "workspace that exported it."
        )
    plain = replace(options, scale=options.scale or study.scale_name, rater_name=None)
    if plain != FileOptions(scale=study.scale_name) or name not in (None, study.name):
        raise UserError(
            f"{path} is a sheet of the study {study.name}, on the scale {study.scale_name}. "
            "Give it no option but --rater-name."
        )
    ratings, flags = read_sheet(table, path, study, options.rater_name)
    return Batch(path, study, ratings, flags=flags)


def _foreign(
    table: Table, path: Path, options: FileOptions, studies: dict[str, Study], name: str | None
) -> Batch:
    if name in studies and not options.scale:
        options = replace(options, scale=studies[name].scale_name)
    read = ratings_in(table, path, options)
    if read.scale is None:
        raise UserError(f"{path} does not say its scale. Give it, such as --scale 1-5.")
    name = checked_name(name or f"imported-{read.scale.name}")
    study = studies.get(name) or Study(name=name, scale_name=read.scale.name)
    if study.entrants or study.scale_name != read.scale.name:
        raise UserError(f"The study {name} has another design or scale. Give a new --study.")
    return Batch(path, study, read.ratings, read.columns, names_raters=read.names_raters)


@dataclass
class Outcome:
    added: list[Rating] = field(default_factory=list)
    replaced: list[Rating] = field(default_factory=list)
    known: int = 0
    copy_of: str | None = None


class Ledger:
    """A study's ratings so far, against which each further file is held."""

    def __init__(self, earlier: Sequence[Rating] = ()) -> None:
        self._ratings: dict[object, Rating] = {}
        self._said: dict[object, set[str]] = defaultdict(set)
        self._said_if_damaged: dict[object, set[str]] = defaultdict(set)
        self._counts: Counter[str] = Counter()
        self._origins: dict[str, str] = {}
        for rating in earlier:
            self._note(rating)
        self._earlier = set(self._counts)

    @property
    def ratings(self) -> list[Rating]:
        return list(self._ratings.values())

    def take(self, batch: Batch, *, replacing: bool = False) -> Outcome:
        outcome, problems = Outcome(), []
        originals = {} if batch.names_raters else self._originals(batch.ratings)
        outcome.copy_of = next((name.split(ANONYMOUS)[0] for name in originals.values()), None)
        # A rater's name can lose its letters too.
        for name in self._counts:
            originals |= {form: name for form in after_code_pages(name) if form not in self._counts}
        origin = self._origin(batch)
        for read in batch.ratings:
            rating = read._replace(rater=originals.get(read.rater, read.rater), origin=origin)
            old = self._ratings.get(_identity(rating))
            if old and old.value != rating.value:
                outcome.replaced.append(old)
                outcome.added.append(rating)
                problems.append(
                    f"{rating.place}: {rating.rater} rated the same item differently "
                    f"{f'in {old.place}' if old.file else 'before'}. Give --rater-name if this is "
                    "another person, or import with --replace if it is a correction."
                )
            elif old or any(rating.rater in raters for raters in self._agreeing(rating)):
                outcome.known += 1
            else:
                outcome.added.append(rating)
        refuse([] if replacing else problems)
        for rating in outcome.added:
            self._note(rating)
        return outcome

    def _note(self, rating: Rating) -> None:
        self._counts[rating.rater] += _identity(rating) not in self._ratings
        self._ratings[_identity(rating)] = rating
        self._origins.setdefault(rating.key, rating.origin)
        whole, *damaged = _statements(rating)
        self._said[whole].add(rating.rater)
        for statement in damaged:
            self._said_if_damaged[statement].add(rating.rater)

    def _origin(self, batch: Batch) -> str:
        keys = {rating.key for rating in batch.ratings}
        shared = Counter(self._origins[key] for key in keys if key in self._origins).most_common(1)
        return shared[0][0] if shared and 2 * shared[0][1] >= len(keys) else str(batch.path)

    def _agreeing(self, rating: Rating) -> Iterator[set[str]]:
        """Who said the same, also where one of the two files lost letters to a code page."""
        statements = _statements(rating)
        yield self._said_if_damaged.get(statements[0], set())
        yield from (self._said.get(statement, set()) for statement in statements)

    def _originals(self, ratings: Sequence[Rating]) -> dict[str, str]:
        """A file that names no rater may be a known one's under a new name, or with more rows."""
        agreed: dict[str, Counter[str]] = defaultdict(Counter)
        sizes = Counter(rating.rater for rating in ratings)
        for rating in ratings:
            if rating.rater not in self._counts:
                agreed[rating.rater].update(set().union(*self._agreeing(rating)))
        return {
            rater: other
            for rater, others in agreed.items()
            for other, count in reversed(others.most_common())
            if count >= max(SURE_COPY, min(sizes[rater], self._counts[other]))
            or (count == sizes[rater] == self._counts[other] and other in self._earlier)
        }


def _identity(rating: Rating) -> object:
    return rating.unit, rating.rater, rating.question


def _statements(rating: Rating) -> list[object]:
    """What was said, by whomever; and then the same as it reads with letters lost."""
    key, system, rival_key, *rest = rating.unit
    texts = f"{key}\n{rival_key}"
    forms = [texts] if texts.isascii() else [texts, *(after_code_pages(texts) - {texts})]
    return [(form, system, *rest, rating.question, rating.value) for form in forms]
