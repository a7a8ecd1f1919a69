"""`witbench ratings export` and `serve`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from filelock import FileLock, Timeout

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.ratings.collecting import sheets
from witbench.harness.ratings.collecting.design import Design, plan_study
from witbench.harness.ratings.collecting.desk import Desk
from witbench.harness.ratings.collecting.terms import PageOptions, describe_terms, settle_terms
from witbench.harness.ratings.importing.columns import FileOptions
from witbench.harness.ratings.importing.files import read_rating_table
from witbench.harness.ratings.importing.returned import codes_in
from witbench.harness.ratings.store import folder, opened, stored_studies
from witbench.harness.ratings.studies import Study
from witbench.harness.tables.writing import as_csv, table
from witbench.harness.terminal import tell

MAX_SHEETS = 1000

_USUAL_DESIGN = Design()
_USUAL_PAGE = PageOptions()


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
    dealt = sheets.deal(study, raters, each)
    for path, codes in zip(paths, dealt, strict=True):
        if path.exists() and not _is_sheet_of(path, codes, study):
            raise UserError(
                f"{path} exists, and may hold ratings. Move it, or give another --output."
            )
    with opened() as store:
        study = store.register(study)
    key = folder() / f"{study.name}-key.csv"
    workspace.write_atomically(key, sheets.key_csv(study))
    workspace.write_atomically(target / "instructions.txt", sheets.instructions(study))
    for number, (path, codes) in enumerate(zip(paths, dealt, strict=True), start=1):
        if path.exists():
            tell(f"Left as it is: {path}")
            continue
        grid = sheets.sheet_grid(study, number, codes)
        content = (
            as_csv(table(grid[1:], grid[0]), delimiter or ";")
            if form == "csv"
            else sheets.as_workbook(grid, study)
        )
        workspace.write_atomically(path, content)
        print(path)
    tell(f"{_about(study)} A sheet has up to {max(map(len, dealt)):,} rows.")
    tell(f"Send each rater one sheet and instructions.txt, but not the key, {key}.")


def serve(*logs: Path, design: Design = _USUAL_DESIGN, page: PageOptions = _USUAL_PAGE) -> None:
    """Serve a rating page. The same command, or --study alone, takes a study up again.

    Args:
        logs: Log files or folders. The default is logs/ in the workspace.
    """
    from witbench.harness.ratings.collecting import server

    by_name = not logs and design == Design(study=design.study)
    studies = stored_studies()
    earlier = studies.get(design.study or "") if by_name else None
    study = earlier if earlier and earlier.units else plan_study(logs, design)
    with opened() as store, _served_once(study):
        terms = settle_terms(studies.get(study.name, study), store.raters(study.name), page)
        with server.listen(terms.host, terms.port) as listener:
            terms.port = listener.getsockname()[1]
            study = store.set_terms(store.register(study), terms)
            app = server.make_app(Desk(store, study), terms)
            tell(f"{_about(study)} {describe_terms(terms)}")
            tell(f"To follow it: witbench ratings status --study {study.name}")
            tell("Stop with Ctrl-C; no answer is lost. Raters open:")
            print(server.link(listener, study.invite if terms.invite_only else ""), flush=True)
            server.run(app, listener)


@contextmanager
def _served_once(study: Study) -> Iterator[None]:
    try:
        with FileLock(folder() / f".{study.name}.lock", timeout=0):
            yield
    except Timeout:
        raise UserError(f"{study.name} is being served already. Stop that first.") from None


def _is_sheet_of(path: Path, codes: Sequence[str], study: Study) -> bool:
    """Then the same export wrote it earlier, and perhaps was interrupted."""
    with suppress(UserError):
        table = read_rating_table(path, FileOptions(scale=study.scale_name))
        return sorted(codes_in(table)) == sorted(codes)
    return False


def _about(study: Study) -> str:
    names = ", ".join(entrant.name for entrant in study.entrants)
    return f"The study {study.name} has {len(study.units):,} {study.unit_name}, by {names}."
