"""`witbench calibrate`."""

import asyncio
import re
from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter, validators

from witbench.harness.arena.grader import Grading, opened_grader
from witbench.harness.errors import UserError
from witbench.harness.ratings.importing.files import FileOptions
from witbench.harness.runs.settings import parse_settings
from witbench.harness.tables.writing import check_name
from witbench.harness.terminal import JsonFlag
from witbench.scorers.calibration.graded import arena_by_system
from witbench.scorers.calibration.material import prepare
from witbench.scorers.calibration.measuring import Bench
from witbench.scorers.calibration.rated import Rated, likely_task, read_rated, stored_study

JUDGE = "judge"

_USUAL_FILE = FileOptions()


def calibrate(
    *,
    ratings: str | None = None,
    study: str | None = None,
    task: str | None = None,
    scorers: str | None = None,
    grading: Grading = Grading(),  # noqa: B008
    changes: Annotated[list[str] | None, Parameter(name="--set", negative="")] = None,
    controls: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 100,
    name: str | None = None,
    as_json: JsonFlag = False,
    options: FileOptions = _USUAL_FILE,
) -> None:
    """Measure each scorer against people's ratings and the controls, and write to results/.

    A --grader holds an arena among the rated systems. Where the ratings name fewer than three, or
    --scorers names `judge`, it is the model behind `judge`.

    Args:
        ratings: A rating file, cleancomedy-gold or cleancomedy-gold-ru.
        study: A stored study instead. With neither, the workspace's only one.
        task: A name, or FILE.py@NAME. The default goes by the texts' language and prompts.
        scorers: Their names, with commas. The default is every one that applies.
        changes: An option of a scorer, such as encoder=NAME.
        controls: How many of the items each control answers.
        name: The name of the files in results/.
    """
    if name is not None:
        check_name(name)
    settings = parse_settings(changes)
    names = [each.strip() for each in (scorers or "").split(",") if each.strip()]
    rated = _rated(ratings, study, options)
    chosen = task or rated.task or likely_task(rated.texts).name
    material = prepare(rated, chosen)
    bench = Bench(rated, material, controls)
    if grading.grader and bench.systems and JUDGE not in names:
        with opened_grader(grading) as grader:
            found = asyncio.run(bench.calibrate(names, settings))
            if grader:
                arena, agreement = arena_by_system(grader, material, bench.systems)
        found = replace(found, arena=arena, arena_by_system=agreement)
        found.skipped.pop(JUDGE, None)
    elif grading != Grading(grader=grading.grader):
        raise UserError(
            "--rubric and --budget are for an arena, which needs --grader and ratings of three "
            "systems, and not `judge`. Leave them out."
        )
    else:
        settings |= {"grader": grading.grader} if grading.grader else {}
        found = asyncio.run(bench.calibrate(names, settings))
    stem = re.sub(r"\W+", "-", re.sub(r"\.\w{3,5}$", "", rated.label))[:80]
    name = name or f"calibration-{stem}-{material.task.name}"
    found.report().publish(name, found.figures(), as_json)


def _rated(ratings: str | None, study: str | None, options: FileOptions) -> Rated:
    if ratings is not None and study is not None:
        raise UserError("--ratings and --study each name the ratings. Give one of them.")
    if ratings is not None:
        return read_rated(ratings, options)
    if options != FileOptions(question=options.question):
        raise UserError(
            "A study has its own scale and columns. Leave those out, or give --ratings."
        )
    return stored_study(study, options.question)
