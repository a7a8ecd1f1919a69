"""`witbench ratings report` and `status`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.ratings.analysis.report import Report, analyse, as_data, ratings_table
from witbench.harness.ratings.analysis.report_text import report_blocks
from witbench.harness.ratings.analysis.status import status_blocks, status_of
from witbench.harness.ratings.importing.batches import read_batches
from witbench.harness.ratings.importing.columns import FileOptions
from witbench.harness.ratings.importing.ledger import Ledger
from witbench.harness.ratings.importing.origins import with_origins
from witbench.harness.ratings.records import Rating
from witbench.harness.ratings.scales import scale_named
from witbench.harness.ratings.store import opened, stored_studies, study_named
from witbench.harness.tables import writing
from witbench.harness.terminal import JsonFlag, tell

_USUAL_FILE = FileOptions()


def report(
    *files: Path,
    options: FileOptions = _USUAL_FILE,
    study: str | None = None,
    save: Path | None = None,
    as_json: JsonFlag = False,
) -> None:
    """Means with intervals, agreement, rater quality and tests, of a stored study or of files.

    Args:
        files: Files, or folders of them, to analyse without storing them.
        study: The default is the latest that has ratings.
        save: A new CSV file for all the ratings, with their systems named.
    """
    if files and study:
        raise UserError("A report is of files or of a stored study. Leave out one of them.")
    if not files and options not in (_USUAL_FILE, FileOptions(scale=options.scale)):
        raise UserError("The options for reading a file need one. Name it, or leave them out.")
    found, ratings = _of_files(files, options) if files else _of_store(study, options.scale)
    if save:
        path = workspace.user_path(save)
        if path.exists() or path.suffix.lower() != ".csv":
            raise UserError(f"{path} exists, or does not end in .csv. Give --save another name.")
        workspace.write_atomically(path, writing.as_csv(ratings_table(found.study, ratings)))
    text = writing.as_json(as_data(found)) if as_json else writing.as_text(report_blocks(found))
    print(text, end="")


def status(study: str | None = None, *, as_json: JsonFlag = False) -> None:
    """Who has joined a study, how much of it is rated, and whether that is enough yet.

    Args:
        study: The default is the latest that `serve` or `export` made.
    """
    planned = [name for name, each in stored_studies().items() if each.units]
    if not (study or planned):
        raise UserError("No study is under way. Start one with `ratings serve` or `export`.")
    chosen = study_named(study or planned[-1])
    if not chosen.units:
        raise UserError(f"{study} was imported whole, so it has no progress. See its `report`.")
    if others := ", ".join(name for name in planned if name != chosen.name):
        tell(f"Others, for --study: {others}.")
    with opened() as store:
        found = status_of(chosen, store)
    text = writing.as_json(asdict(found)) if as_json else writing.as_text(status_blocks(found))
    print(text, end="")


def _of_files(files: Sequence[Path], options: FileOptions) -> tuple[Report, list[Rating]]:
    exported = {name: study for name, study in stored_studies().items() if study.units}
    batches = read_batches(list(map(workspace.user_path, files)), options, exported)
    if len(names := {batch.study.name for batch in batches}) > 1:
        raise UserError(f"The files are of several studies ({', '.join(names)}). Give one's.")
    ledger = Ledger()
    for batch in with_origins(batches, [], options.files_are):
        ledger.take(batch)
        if batch.columns:
            tell(f"{batch.path}: {batch.columns}.")
    if not ledger.ratings:
        raise UserError(f"{files[0]} holds flags, but no ratings. Give files that were filled in.")
    study, flags = batches[0].study, [flag for batch in batches for flag in batch.flags]
    return Report(study, analyse(study, ledger.ratings), flags), ledger.ratings


def _of_store(name: str | None, scale: str | None) -> tuple[Report, list[Rating]]:
    if name:
        study_named(name)
    rated = [
        study
        for study in stored_studies(rated=True, models_too=True).values()
        if name in (None, study.name) and (not scale or study.scale == scale_named(scale))
    ]
    if not rated:
        raise UserError("No such ratings are stored. Collect or import some, or name a file.")
    study = rated.pop()
    others = ", ".join(other.name for other in rated)
    tell(f"The study {study.name}." + f" Others, for --study: {others}." * bool(others))
    with opened() as store:
        about = {rater.name: rater.about for rater in store.raters(study.name)}
        ratings, visits = store.counted(study.name), store.visits(study.name)
    return Report(study, analyse(study, ratings), visits, about), ratings
