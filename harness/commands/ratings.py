"""`witbench ratings`."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter
from filelock import FileLock, Timeout

from witbench.harness import workspace
from witbench.harness.commands import JsonFlag, tell
from witbench.harness.errors import UserError
from witbench.harness.ratings import report as reports
from witbench.harness.ratings import sheets
from witbench.harness.ratings.binding import Binder
from witbench.harness.ratings.columns import FileOptions
from witbench.harness.ratings.design import Design, plan_study, registered
from witbench.harness.ratings.desk import Desk
from witbench.harness.ratings.importing import Batch, Ledger, Outcome, read_batches
from witbench.harness.ratings.records import Rating
from witbench.harness.ratings.scales import scale_named
from witbench.harness.ratings.store import (
    EVERYONE,
    Store,
    counted_ratings,
    folder,
    opened,
    stored_studies,
)
from witbench.harness.ratings.studies import Study
from witbench.harness.runs import read_run
from witbench.harness.tables import read_text

Flag = Annotated[bool, Parameter(negative="")]

MAX_SHEETS = 1000
MAX_CONSENT = 20_000

_USUAL_DESIGN, _USUAL_FILE = Design(), FileOptions()

app = App(name="ratings")


@app.command
def export(
    *logs: Path,
    design: Design = _USUAL_DESIGN,
    raters: int = 3,
    per_item: int | None = None,
    form: Annotated[Literal["xlsx", "csv"], Parameter(name="--format")] = "xlsx",
    delimiter: Literal[";", ","] | None = None,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
) -> None:
    """Write a blind, shuffled sheet for each rater. The key stays in the workspace.

    Args:
        logs: Log files or folders. The default is logs/ in the workspace.
        raters: How many sheets to write.
        per_item: How many of them each text is on. The default is 3, or all if they are fewer.
        form: XLSX opens correctly in any language of Excel.
        delimiter: Of CSV. Russian and French Excel need the default, `;`, and English a comma.
        output: The sheets' folder. The default is ratings/STUDY/sheets in the workspace.
    """
    each = min(3, raters) if per_item is None else per_item
    if not 1 <= each <= raters <= MAX_SHEETS:
        raise UserError(
            f"Give from 1 to {MAX_SHEETS:,} --raters, and --per-item no more than that."
        )
    if delimiter and form != "csv":
        raise UserError("Only CSV has a delimiter. Give --format csv.")
    study = plan_study(logs, design, raters, each)
    if raters > len(study.units) * each:
        raise UserError(
            f"There are too few texts for {raters} raters. Raise --items or --per-item."
        )
    target = workspace.user_path(output) if output else folder() / study.name / "sheets"
    paths = [target / f"rater-{number}.{form}" for number in range(1, raters + 1)]
    if taken := next((path for path in paths if path.exists()), None):
        raise UserError(f"{taken} exists, and may hold ratings. Move it, or give another --output.")
    with opened() as store:
        study = registered(store, study)
    key = folder() / f"{study.name}-key.csv"
    workspace.write_atomically(key, sheets.as_csv(sheets.key_grid(study)))
    workspace.write_atomically(target / "instructions.txt", sheets.instructions(study))
    dealt = sheets.deal(study, raters, each)
    for number, (path, codes) in enumerate(zip(paths, dealt, strict=True), start=1):
        grid = sheets.sheet_grid(study, number, codes)
        content = (
            sheets.as_csv(grid, delimiter or ";")
            if form == "csv"
            else sheets.as_workbook(grid, study)
        )
        workspace.write_atomically(path, content)
        print(path)
    tell(f"{_about(study)} A sheet has up to {max(map(len, dealt)):,} rows.")
    tell(f"Send each rater one sheet and instructions.txt, but not the key, {key}.")


@app.command
def serve(
    *logs: Path,
    design: Design = _USUAL_DESIGN,
    host: str = "127.0.0.1",
    port: int = 8765,
    invite: Flag = False,
    consent: Path | None = None,
    ask: str | None = None,
    per_rater: int | None = None,
) -> None:
    """Serve a rating page. The same command, or --study alone, takes a study up again.

    Args:
        logs: Log files or folders. The default is logs/ in the workspace.
        host: Any but a loopback address turns --invite on.
        port: 0 takes a free one.
        invite: Let in only those who have the printed link, as behind a proxy or a tunnel.
        consent: A text file to show in place of the built-in consent text.
        ask: Optional questions about the rater, with commas: age, gender, language.
        per_rater: Stop each rater after so many texts.
    """
    from witbench.harness.ratings import server

    asked = re.findall(r"[^,\s]+", ask or "")
    if not set(asked) <= set(server.ABOUT_RATERS):
        raise UserError(f"--ask takes only these: {', '.join(server.ABOUT_RATERS)}.")
    if per_rater is not None and per_rater < 1:
        raise UserError("--per-rater must be at least 1. Raise it.")
    terms = read_text(workspace.user_path(consent)).strip() if consent else server.CONSENT
    if len(terms) > MAX_CONSENT:
        raise UserError(f"{consent} is over the limit of {MAX_CONSENT:,} characters. Shorten it.")
    by_name = not logs and design == Design(study=design.study)
    earlier = [s for s in stored_studies() if by_name and s.name == design.study and s.units]
    study = earlier[0] if earlier else plan_study(logs, design)
    with server.listen(host, port) as listener, opened() as store:
        study = registered(store, study)
        is_open = not invite and server.is_loopback(listener.getsockname()[0])
        door = server.Door(terms, asked, None if is_open else study.invite)
        try:
            with FileLock(folder() / f".{study.name}.lock", timeout=0):
                desk = Desk(store, study, per_rater)
                tell(f"{_about(study)} Stop with Ctrl-C; no answer is lost. Raters open:")
                print(server.link(listener, door), flush=True)
                server.run(server.make_app(desk, door), listener)
        except Timeout:
            raise UserError(f"{study.name} is being served already. Stop that first.") from None


@app.command(name="import")
def import_files(
    *files: Path,
    options: FileOptions = _USUAL_FILE,
    study: str | None = None,
    log: Annotated[list[Path] | None, Parameter(negative="")] = None,
    replacing: Annotated[bool, Parameter(name="--replace", negative="")] = False,
) -> None:
    """Store the ratings of filled-in sheets or other files: all of them, or on any fault none.

    Args:
        files: Files, or folders of them.
        study: For files that are not our sheets. The default is imported-SCALE.
        log: A log that was rated, for files with ids but no texts or prompts. Once for each system.
        replacing: Let a changed rating replace the stored one.
    """
    if not files:
        raise UserError("Nothing to import. Name the files or their folder.")
    batches = read_batches(list(map(workspace.user_path, files)), options, stored_studies(), study)
    if log:
        binder = Binder([read_run(workspace.user_path(path)) for path in log])
        batches = [
            b if b.study.units else replace(b, ratings=binder.bind(b.ratings)) for b in batches
        ]
    for batch in batches:
        if batch.ratings and not any(rating.text for rating in batch.ratings):
            raise UserError(
                f"{batch.path} lacks the texts that were rated. Add them, name the logs that were "
                "rated with --log, or give the file to `witbench ratings report`."
            )
    with opened() as store, store.transaction():
        outcomes = _store(store, batches, replacing)
    for batch, outcome in zip(batches, outcomes, strict=True):
        print(f"{batch.path}: {_summary(batch, outcome)}")


def _store(store: Store, batches: Sequence[Batch], replacing: bool) -> list[Outcome]:
    ledgers, outcomes = {}, []
    for batch in batches:
        name = batch.study.name
        if name not in ledgers:
            ledgers[name] = Ledger(store.ratings(name))
            if store.study(name) is None:
                store.add_study(batch.study)
        outcomes.append(outcome := ledgers[name].take(batch, replacing=replacing))
        store.remove_ratings(name, outcome.replaced)
        store.add_ratings(name, outcome.added)
        store.add_visits(name, batch.flags)
    return outcomes


def _summary(batch: Batch, outcome: Outcome) -> str:
    counts = {"new ratings": len(outcome.added) - len(outcome.replaced)}
    counts |= {"replaced": len(outcome.replaced)} if outcome.replaced else {}
    counts |= {"already there": outcome.known} if outcome.known else {}
    line = ", ".join(f"{count:,} {what}" for what, count in counts.items())
    line += f", in the study {batch.study.name}"
    line += f", from {', '.join(batch.columns)}." if batch.columns else "."
    return line + _copy_remark(outcome)


def _copy_remark(outcome: Outcome) -> str:
    if not outcome.copy_of:
        return ""
    return f" They repeat those of {outcome.copy_of}; for another person's, give --rater-name."


@app.command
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
        workspace.write_atomically(path, sheets.as_csv(sheets.ratings_grid(found.study, ratings)))
    if as_json:
        print(json.dumps(reports.as_data(found), indent=1, ensure_ascii=False))
    else:
        reports.show(found)


def _of_files(files: Sequence[Path], options: FileOptions) -> tuple[reports.Report, list[Rating]]:
    exported = [study for study in stored_studies() if study.units]
    batches = read_batches(list(map(workspace.user_path, files)), options, exported)
    if len(names := {batch.study.name for batch in batches}) > 1:
        raise UserError(f"The files are of several studies ({', '.join(names)}). Give one's.")
    ledger = Ledger()
    for batch in batches:
        outcome = ledger.take(batch)
        if batch.columns:
            tell(f"{batch.path}: ratings from {', '.join(batch.columns)}.{_copy_remark(outcome)}")
    study, flags = batches[0].study, [flag for batch in batches for flag in batch.flags]
    return reports.Report(study, reports.analyse(study, ledger.ratings), flags), ledger.ratings


def _of_store(name: str | None, scale: str | None) -> tuple[reports.Report, list[Rating]]:
    studies = [_study_named(name)] if name else stored_studies()
    studies = [s for s in studies if not scale or s.scale_name == scale_named(scale).name]
    rated = [(study, ratings) for study in studies if (ratings := counted_ratings(study))]
    if not rated:
        raise UserError("No such ratings are stored. Collect or import some, or name a file.")
    study, ratings = rated.pop()
    others = ", ".join(other.name for other, _ in rated)
    tell(f"The study {study.name}." + f" Others, for --study: {others}." * bool(others))
    with opened() as store:
        about = {rater: json.loads(told) for rater, _, told in store.raters(study.name)}
        visits = store.visits(study.name)
    return reports.Report(study, reports.analyse(study, ratings), visits, about), ratings


@app.command
def exclude(*raters: str, study: str, undo: Flag = False) -> None:
    """Leave raters out of reports and boards; with none named, the whole study. Nothing is erased.

    Args:
        raters: As the report names them.
        study: The study's name.
        undo: Count them again.
    """
    _study_named(study)
    with opened() as store, store.transaction():
        if unknown := set(raters) - {rating.rater for rating in store.ratings(study)}:
            raise UserError(f"{study} has no ratings by {min(unknown)}. See its report for names.")
        before, named = store.excluded(study), set(raters or [EVERYONE])
        store.set_excluded(study, after := before - named if undo else before | named)
    listed = "everyone" if EVERYONE in after else ", ".join(sorted(after)) or "nobody"
    print(f"Left out of {study}: {listed}.")


def _study_named(name: str) -> Study:
    studies = {study.name: study for study in stored_studies()}
    if name not in studies:
        raise UserError(
            f"There is no study {name}. Choose from: {', '.join(studies) or 'none yet'}."
        )
    return studies[name]


def _about(study: Study) -> str:
    kind = "pairs" if study.scale.is_pairwise else "texts"
    names = ", ".join(entrant.name for entrant in study.entrants)
    return f"The study {study.name} has {len(study.units):,} {kind}, by {names}."
