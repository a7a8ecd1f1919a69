"""`witbench ratings import` and `exclude`, which change what is stored."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.ratings.importing.batches import Batch, read_batches
from witbench.harness.ratings.importing.columns import FileOptions
from witbench.harness.ratings.importing.ledger import Ledger, Outcome
from witbench.harness.ratings.importing.origins import with_origins
from witbench.harness.ratings.store import EVERYONE, Store, opened, stored_studies, study_named
from witbench.harness.text import printable

_USUAL_FILE = FileOptions()


def import_files(
    *files: Path,
    options: FileOptions = _USUAL_FILE,
    study: str | None = None,
    log: Annotated[list[Path] | None, Parameter(negative="")] = None,
    by_model: str | None = None,
    replacing: Annotated[bool, Parameter(name="--replace", negative="")] = False,
) -> None:
    """Store the ratings of filled-in sheets or other files: all of them, or on any fault none.

    Args:
        files: Files, or folders of them.
        study: For files that are not our sheets. The default is imported-SCALE.
        log: A log that was rated, for files with ids but no texts or prompts. Once for each system.
        by_model: The model that gave these ratings. They are then never counted as people's.
        replacing: Let a changed rating replace the stored one.
    """
    if not files:
        raise UserError("Nothing to import. Name the files or their folder.")
    batches = read_batches(list(map(workspace.user_path, files)), options, stored_studies(), study)
    if by_model is not None:
        if not by_model.strip():
            raise UserError("--by-model is blank. Give the model's name.")
        batches = [replace(b, study=b.study.as_rated_by(by_model.strip())) for b in batches]
    if log:
        from witbench.harness.ratings.importing.binding import Binder
        from witbench.harness.runs.logs import read_runs

        binder = Binder(read_runs(log))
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
        outcomes = _store(store, batches, options.files_are, replacing)
    for batch, outcome in zip(batches, outcomes, strict=True):
        print(f"{batch.path}: {_summary(batch, outcome)}")


def _store(
    store: Store, batches: Sequence[Batch], files_are: str | None, replacing: bool
) -> list[Outcome]:
    ledgers, placed, outcomes = {}, dict[Path, Batch](), []
    for name, study in {batch.study.name: batch.study for batch in batches}.items():
        store.register(study)
        earlier, its = store.ratings(name), [b for b in batches if b.study.name == name]
        ledgers[name] = Ledger(earlier)
        placed |= {batch.path: batch for batch in with_origins(its, earlier, files_are)}
    for batch in (placed[batch.path] for batch in batches):
        name = batch.study.name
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
    line += f" ({batch.columns})." if batch.columns else "."
    return printable(line)


def exclude(
    *raters: str, study: str, undo: Annotated[bool, Parameter(negative="")] = False
) -> None:
    """Leave raters out of reports and boards; with none named, the whole study. Nothing is erased.

    Args:
        raters: As the report names them.
        study: The study's name.
        undo: Count them again.
    """
    study_named(study)
    with opened() as store, store.transaction():
        if unknown := set(raters) - store.rater_names(study):
            raise UserError(f"{study} has no ratings by {min(unknown)}. See its report for names.")
        before, named = store.excluded(study), set(raters or [EVERYONE])
        store.set_excluded(study, after := before - named if undo else before | named)
    listed = "everyone" if EVERYONE in after else ", ".join(sorted(after)) or "nobody"
    print(f"Left out of {study}: {listed}.")
