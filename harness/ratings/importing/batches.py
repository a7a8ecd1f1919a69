"""Files as batches of ratings, each with the study that it belongs to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from witbench.harness.errors import UserError
from witbench.harness.ratings.importing.columns import FileOptions
from witbench.harness.ratings.importing.files import ratings_in, read_rating_table
from witbench.harness.ratings.importing.returned import codes_in, read_sheet
from witbench.harness.ratings.records import Rating
from witbench.harness.ratings.store import Visit
from witbench.harness.ratings.studies import Study, checked_name
from witbench.harness.tables import Table
from witbench.harness.text import normalise

_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm", ".json", ".jsonl", ".xls", ".ods", ".numbers"}
"""The last three cannot be read. They are refused, since to pass one over would lose a rater."""


@dataclass(frozen=True)
class Batch:
    path: Path
    study: Study
    ratings: list[Rating]
    columns: str = ""
    flags: Sequence[Visit] = ()
    names_raters: bool = True
    unread: Mapping[int, tuple[str, str]] = field(default_factory=dict)
    """As in `RatingFile`."""


def read_batches(
    paths: Sequence[Path], options: FileOptions, studies: dict[str, Study], name: str | None = None
) -> list[Batch]:
    """A batch a file. Our own sheets go to their study, and other files to the one named."""
    files = list(dict.fromkeys(file for path in paths for file in _files(path)))
    stems = Counter(stem for _, stem in {(file.parent, file.stem) for file in files})
    study_of = {code: study for study in studies.values() for code in study.units}
    batches = []
    for file in files:
        table = read_rating_table(file, options)
        if codes := codes_in(table):
            known = next((study_of[code] for code in codes if code in study_of), None)
            batches.append(_sheet(table, file, known, options, name))
            continue
        batch = _foreign(table, file, options, studies, name)
        if stems[file.stem] > 1 and not batch.names_raters:
            ratings = [r._replace(rater=f"{file.parent.name}/{r.rater}") for r in batch.ratings]
            batch = replace(batch, ratings=ratings)
        batches.append(batch)
    if not any(batch.ratings or batch.flags for batch in batches):
        raise UserError(f"{paths[0]} holds no ratings. Give files that were filled in.")
    if not options.id_column:
        _check_ids(batches)
    return batches


def _check_ids(batches: Sequence[Batch]) -> None:
    """Refuse to join ratings by an id that stands beside different texts, as a row number does."""
    first: dict[object, tuple[str, Rating]] = {}
    for batch in batches:
        for rating in (rating for rating in batch.ratings if rating.row in batch.unread):
            header, cell = batch.unread[rating.row]
            text, other = first.setdefault(rating.unit, (normalise(cell), rating))
            if text != normalise(cell):
                raise UserError(
                    f"{rating.place} has the same id as {other.place}, but another `{header}`. If "
                    f"that is what was rated, give --text-column '{header}'. If the ids do name "
                    "the items, give --id-column."
                )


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
    columns = read.columns + ("" if read.names_raters else "; raters from the file's name")
    return Batch(
        path, study, read.ratings, columns, names_raters=read.names_raters, unread=read.unread
    )
