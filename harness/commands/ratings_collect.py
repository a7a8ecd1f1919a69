"""`witbench ratings export` and `serve`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from filelock import FileLock, Timeout

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.ratings.collecting import sheets
from witbench.harness.ratings.collecting.design import Design, plan_study
from witbench.harness.ratings.collecting.desk import Desk
from witbench.harness.ratings.importing.columns import FileOptions
from witbench.harness.ratings.importing.files import read_rating_table
from witbench.harness.ratings.importing.returned import codes_in
from witbench.harness.ratings.store import folder, opened, stored_studies
from witbench.harness.ratings.studies import Study
from witbench.harness.tables.text_files import read_text
from witbench.harness.tables.writing import as_csv, table
from witbench.harness.terminal import tell

MAX_SHEETS = 1000
MAX_CONSENT = 20_000

_USUAL_DESIGN = Design()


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


def serve(
    *logs: Path,
    design: Design = _USUAL_DESIGN,
    host: str = "127.0.0.1",
    port: int = 8765,
    invite: Annotated[bool, Parameter(negative="")] = False,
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
    from witbench.harness.ratings.collecting import server

    asked = re.findall(r"[^,\s]+", ask or "")
    if not set(asked) <= set(server.ABOUT_RATERS):
        raise UserError(f"--ask takes only these: {', '.join(server.ABOUT_RATERS)}.")
    if per_rater is not None and per_rater < 1:
        raise UserError("--per-rater must be at least 1. Raise it.")
    terms = read_text(workspace.user_path(consent)).strip() if consent else server.CONSENT
    if len(terms) > MAX_CONSENT:
        raise UserError(f"{consent} is over the limit of {MAX_CONSENT:,} characters. Shorten it.")
    by_name = not logs and design == Design(study=design.study)
    earlier = stored_studies().get(design.study or "") if by_name else None
    study = earlier if earlier and earlier.units else plan_study(logs, design)
    with server.listen(host, port) as listener, opened() as store:
        study = store.register(study)
        is_open = not invite and server.is_loopback(listener.getsockname()[0])
        admission = server.Admission(terms, asked, None if is_open else study.invite)
        try:
            with FileLock(folder() / f".{study.name}.lock", timeout=0):
                desk = Desk(store, study, per_rater)
                tell(f"{_about(study)} Stop with Ctrl-C; no answer is lost. Raters open:")
                print(server.link(listener, admission), flush=True)
                server.run(server.make_app(desk, admission), listener)
        except Timeout:
            raise UserError(f"{study.name} is being served already. Stop that first.") from None


def _is_sheet_of(path: Path, codes: Sequence[str], study: Study) -> bool:
    """Then the same export wrote it earlier, and perhaps was interrupted."""
    with suppress(UserError):
        table = read_rating_table(path, FileOptions(scale=study.scale_name))
        return sorted(codes_in(table)) == sorted(codes)
    return False


def _about(study: Study) -> str:
    kind = "pairs" if study.scale.is_pairwise else "texts"
    names = ", ".join(entrant.name for entrant in study.entrants)
    return f"The study {study.name} has {len(study.units):,} {kind}, by {names}."
