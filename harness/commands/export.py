"""`witbench export`."""

import csv
import io
import json
import re
import zipfile
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter
from inspect_ai.log import EvalSpec

from witbench.harness import workspace
from witbench.harness.answers import Answer, read_answer
from witbench.harness.data.languages.dictionaries import missing_words
from witbench.harness.errors import UserError
from witbench.harness.items import KEY, Item, Kind
from witbench.harness.runs.locations import local_logs
from witbench.harness.runs.logs import find_logs, read_finished_log
from witbench.harness.runs.systems import split_fingerprint
from witbench.harness.tables.headers import file_of
from witbench.harness.terminal import tell

Flag = Annotated[bool, Parameter(negative="")]

app = App(name="export")


@app.command
def joker(
    log: Path,
    *,
    year: Annotated[Literal[2022, 2025], Parameter(name=["--year", "--format"])] = 2025,
    team: str = "TEAM",
    name: str | None = None,
    manual: Flag = False,
    epoch: int | None = None,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    overwrite: Flag = False,
) -> None:
    """Write a wordplay run as a JOKER submission, with a row for every id of the data.

    Args:
        log: The run's Inspect log, or a folder that holds only that one.
        year: 2022 is a JSON list, and 2025 a ZIP that holds one.
        team: The team's name, as registered with the lab.
        name: The run's name. The default is the model's.
        manual: Mark the run as made or corrected by people.
        epoch: The one to submit, of a run with several.
        output: The default is submissions/RUN_ID in the workspace.
        overwrite: Replace a different file of that name.
    """
    run, answers = _answers(_one_log(local_logs(log)), epoch, Kind.TRANSLATION, "wordplay")
    if len(answers) < (run.dataset.samples or 0):
        tell(f"The run covers only {len(answers):,} of {run.dataset.samples:,} puns.")
    name = name or split_fingerprint(run.model)[0].removesuffix("/default").rpartition("/")[2]
    run_id = re.sub(r"[^\w.-]+", "-", f"{team}_task_{3 if year == 2022 else 2}_{name}")
    keys = ("RUN_ID", "MANUAL", "id") if year == 2022 else ("run_id", "manual", "id_en")
    rows = [
        dict(zip(keys, (run_id, int(manual), row_id), strict=True))
        | {"en": source, answer.item.language: answer.text}
        for answer in answers
        for row_id, source in answer.item.rows.items()
    ]
    listed = json.dumps(rows, indent=1, ensure_ascii=False).encode()
    suffix, content = (".json", listed) if year == 2022 else (".zip", _zipped(listed))
    path = workspace.user_path(output or workspace.home() / "submissions" / f"{run_id}{suffix}")
    if path.suffix.lower() != suffix:
        raise UserError(f"A {year} submission is a {suffix} file. Change --output or --year.")
    if path.exists() and not overwrite and path.read_bytes() != content:
        raise UserError(f"{path} exists. Give another --name or --output, or --overwrite.")
    workspace.write_atomically(path, content)
    if failed := [answer.item.id for answer in answers if answer.failure]:
        tell(f"{len(failed):,} items failed and have no translation, such as {failed[0]}.")
    if team == "TEAM":
        tell("The run id says TEAM. Give --team before you submit it.")
    print(path)


@app.command
def mwahaha(
    log: Path,
    *,
    epoch: int | None = None,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    overwrite: Flag = False,
) -> None:
    """Write a topical run as a submission to SemEval-2026 Task 1, with a row for every id.

    Args:
        log: The run's Inspect log, or a folder that holds only that one.
        epoch: The one to submit, of a run with several.
        output: The default is submissions/task-a-LANGUAGE.tsv in the workspace.
        overwrite: Replace a different file of that name.
    """
    run, answers = _answers(_one_log(local_logs(log)), epoch, Kind.TOPICAL_JOKE, "topical")
    options = (run.metadata or {})[KEY]["options"]
    if len(answers) < (run.dataset.samples or 0) or options.get("split"):
        raise UserError(
            f"The run covers only {len(answers):,} rows of its data, and a submission needs them "
            "all. Run it again without --limit, --sample-id or `split`."
        )
    name = f"task-a-{answers[0].item.language}.tsv"
    path = workspace.user_path(output or workspace.home() / "submissions" / name)
    if path.suffix.lower() != ".tsv":
        raise UserError(f"A submission is a .tsv file. Give --output a name such as {name}.")
    # The organisers give their data the very name that they want for the submission.
    if path.resolve() == file_of(Path(options.get("data", ""))).resolve():
        raise UserError(f"{path} is the run's data. Give --output that name in another folder.")
    content = _as_tsv([("id", "text"), *((answer.item.id, answer.text) for answer in answers)])
    if path.exists() and not overwrite and path.read_bytes() != content:
        raise UserError(f"{path} exists. Give another --output, or --overwrite.")
    workspace.write_atomically(path, content)
    if failed := [answer.item.id for answer in answers if answer.failure]:
        tell(f"{len(failed):,} items failed and have no joke, such as {failed[0]}.")
    if lacking := [a.item.id for a in answers if a.text and missing_words(a.item, a.text)]:
        tell(f"{len(lacking):,} jokes lack a word that they must have, such as {lacking[0]}.")
    if path.name != name:
        tell(f"Name it {name} before you submit it.")
    print(path)


def _as_tsv(rows: list[tuple[str, str]]) -> bytes:
    """A program reads it, so it has no byte order mark and no guard against formulas."""
    text = io.StringIO()
    plain = ([cell.replace("\r\n", "\n").replace("\r", "\n") for cell in row] for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(plain)
    return text.getvalue().encode()


def _one_log(given: Path) -> Path:
    logs = find_logs([given])
    if len(logs) != 1:
        latest = f", such as the latest: {max(logs, key=lambda path: path.name)}" if logs else ""
        raise UserError(f"{given} holds {len(logs)} logs. Give the one to submit{latest}.")
    return logs[0]


def _answers(path: Path, epoch: int | None, kind: Kind, task: str) -> tuple[EvalSpec, list[Answer]]:
    log = read_finished_log(path)
    samples = log.samples or []
    if not samples or KEY not in samples[0].metadata:
        raise UserError(f"{path} is no run of a witbench task. Give one of {task}.")
    epochs = sorted({sample.epoch for sample in samples})
    if epoch not in epochs and (epoch is not None or len(epochs) > 1):
        raise UserError(f"{path} has the epochs {epochs}. Choose one with --epoch.")
    answers = [
        read_answer(Item.model_validate(sample.metadata[KEY]), sample.output)
        for sample in samples
        if epoch in (None, sample.epoch)
    ]
    if answers[0].item.kind is not kind:
        raise UserError(f"{path} is a run of {answers[0].item.task}. Give one of {task}.")
    return log.eval, sorted(answers, key=lambda a: a.item.position)


def _zipped(content: bytes) -> bytes:
    """Undated, so that the same run always gives the same file."""
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr(zipfile.ZipInfo("prediction.json"), content, zipfile.ZIP_DEFLATED)
    return archive.getvalue()
