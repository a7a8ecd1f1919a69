"""`witbench data curate`."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from cyclopts import Parameter

from witbench.finetune.curation.inputs import Entry, input_path, merge
from witbench.finetune.curation.options import Options
from witbench.finetune.curation.outputs import as_csv, jokes_csv, output_path, write_files
from witbench.finetune.curation.steps import Outcome, plan, run_steps, with_parts
from witbench.harness.errors import UserError
from witbench.harness.tables.writing import as_text, table
from witbench.harness.terminal import JsonFlag, tell

_DEFAULTS = Options()


def curate(
    *inputs: str,
    output: str,
    options: Options = _DEFAULTS,
    overwrite: Annotated[bool, Parameter(negative="")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Merge and filter jokes. After a kill, the same command resumes.

    Args:
        inputs: Corpus names, or files with `text` or with `setup` and `punchline`.
        output: The CSV file of kept jokes. The others go beside it, to NAME.dropped.csv.
        overwrite: Replace those two files if they exist with other content.
    """
    if not inputs:
        raise UserError("No input was named. Give corpus names or files.")
    options.check()
    sources = [input_path(name) for name in inputs]
    kept_path = output_path(output, sources)
    dropped_path = output_path(kept_path.with_suffix(".dropped.csv"), sources)
    entries = merge(inputs, options.language)
    tell(f"Read {len(entries):,} jokes.")
    if options.splits_jokes:
        entries = [with_parts(entry) for entry in entries]
    kept, outcomes = run_steps(entries, plan(options))
    files = {dropped_path: _dropped_csv(outcomes)}
    if kept:
        files[kept_path] = _kept_csv(kept)
    write_files(files, overwrite=overwrite)
    report = {
        "read": len(entries),
        "kept": len(kept),
        "steps": list(map(_counts, outcomes)),
        "skipped": options.skipped,
        "output": str(kept_path) if kept else None,
        "dropped_file": str(dropped_path),
    }
    if as_json:
        print(json.dumps(report, indent=1, ensure_ascii=False))
    else:
        print(_table(len(entries), outcomes, options.skipped), end="")
    if not kept:
        raise UserError(f"No joke is left. See why in {dropped_path}, and ease or skip that step.")
    tell(f"Kept {len(kept):,} jokes in {kept_path}. The others are in {dropped_path.name}.")


def _kept_csv(kept: Sequence[Entry]) -> bytes:
    is_divided = all(entry.setup and entry.punchline for entry in kept)
    names = ["id", "text", "setup", "punchline"] if is_divided else ["id", "text"]
    return jokes_csv({name: [getattr(entry, name) for entry in kept] for name in names}, kept)


def _dropped_csv(outcomes: Sequence[Outcome]) -> bytes:
    rows = ([e.id, o.step.name, reason, e.text] for o in outcomes for e, reason in o.dropped)
    return as_csv(["id", "step", "reason", "text"], rows)


def _counts(outcome: Outcome) -> dict[str, Any]:
    step = outcome.step
    counts = {"step": step.name, "dropped": len(outcome.dropped), "left": outcome.left}
    model = {"model": step.model.name, "weights": step.model.weights} if step.model else {}
    return {**counts, "drops": step.description, **model}


def _table(read: int, outcomes: Sequence[Outcome], skipped: Sequence[str]) -> str:
    rows = [["merge", "", f"{read:,}", ""]]
    for outcome in outcomes:
        step = outcome.step
        drops = f"{step.description}, by {step.model.name}" if step.model else step.description
        rows.append([step.name, f"{len(outcome.dropped):,}", f"{outcome.left:,}", drops])
    rows += [[name, "", "", "turned off"] for name in skipped]
    return as_text([table(rows, ["step", "dropped", "left", "drops"])])
