"""The runs behind a command's arguments: logs, baseline files, and models that are run for it."""

import math
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from inspect_ai import Task

from witbench.harness import workspace
from witbench.harness.benchmarks import DEFAULT_TASK, Benchmark
from witbench.harness.errors import UserError
from witbench.harness.gate.baselines import is_baseline, load_baseline
from witbench.harness.gate.options import Generation, Pairs
from witbench.harness.gate.planning import MAX_EPOCHS
from witbench.harness.gate.profiles import Profile, profile_of
from witbench.harness.gate.randomness import will_sample
from witbench.harness.inspect_glue import signature_of
from witbench.harness.items import KEY, Item
from witbench.harness.models.hub import model_folder, weight_files
from witbench.harness.models.manifest import MANIFEST_FILE, load_manifest
from witbench.harness.runs.identity import inputs_hash
from witbench.harness.runs.locations import local_logs
from witbench.harness.runs.logs import Run, find_logs, read_run
from witbench.harness.runs.rescoring import with_wit
from witbench.harness.runs.running import build_task, ensure_run
from witbench.harness.runs.suites import SystemSpec, TaskSpec
from witbench.harness.runs.upgrades import CHANGED_SCORERS, RANKING
from witbench.harness.terminal import tell

SAMPLES = 1200
"""How many outputs are drawn from a model that samples, unless the user gives the epochs."""
BASELINE_SAMPLES = 3600
"""A baseline file is made once, and its sampling noise is then part of every check."""


@dataclass(frozen=True)
class Side:
    """One of the runs that are compared."""

    profile: Profile
    run: Run | None = None
    """The whole run, which a baseline file does not hold."""


def resolve(
    sources: Sequence[tuple[str, Pairs]],
    options: Generation,
    samples: int,
    usual: Benchmark | None = None,
) -> list[Side]:
    """Load or run each source, which comes with its model arguments.

    Models are run on the items of a stored run, or else on the `usual` task with its options.
    """
    found = [_stored(source) or options.system(_model(source), given) for source, given in sources]
    files = [each.profile for each in found if isinstance(each, Side) and not each.run]
    # A baseline file from before `wit` has no outputs to score, so it pairs only with old scores.
    if all(RANKING in profile.figures for profile in files):
        found = [_with_wit(each) for each in found]
    stored = [each.profile for each in found if isinstance(each, Side)]
    systems = [each for each in found if isinstance(each, SystemSpec)]
    for (source, given), each in zip(sources, found, strict=True):
        if isinstance(each, Side) and (given or (not systems and options != Generation())):
            raise UserError(f"{source} is a finished run. Leave out the options for running one.")
        if isinstance(each, Side):
            _refuse_outage(each)
    if not systems:
        return [each for each in found if isinstance(each, Side)]
    if stored:
        spec, task = _task_like(stored[0], options)
    elif usual and options.task in (None, usual.task):
        task = build_task(spec := options.task_spec(usual.task, usual.options))
    else:
        task = build_task(spec := options.task_spec(trained_for(systems[-1].model)))
    return [
        each if isinstance(each, Side) else _generated(each, spec, task, options.epochs, samples)
        for each in found
    ]


def _refuse_outage(side: Side) -> None:
    """Refuse a run with many failed requests, which would fake a regression or hide one."""
    if side.run and side.run.outage:
        raise UserError(
            f"The server of {side.run.system.model} {side.run.outage}. Check the server and the "
            "account, and run it again."
        )


def trained_for(model: str) -> str:
    provider, _, name = model.partition("/")
    manifest = load_manifest(model_folder(name)) if provider == "local" else None
    return manifest.task if manifest else DEFAULT_TASK


def run_side(spec: TaskSpec, task: Task, system: SystemSpec) -> Side:
    """Run a system. A served one is always asked anew: a change in it is what a check is for."""
    # Inspect shows its progress on standard output, which must hold only the result when piped.
    live = sys.stdout.isatty()
    with redirect_stdout(sys.stdout if live else sys.stderr):
        run = ensure_run(spec, task, system, "rich" if live else "plain", anew=True)
    return Side(profile_of(run), run)


def _stored(source: str) -> Side | None:
    path = local_logs(source)
    if path.is_dir() and not _is_checkpoint(path):
        if len(logs := find_logs([path])) != 1:
            raise UserError(f"{path} holds {len(logs)} logs. Name one log, or a checkpoint.")
        path = logs[0]
    if not path.is_file():
        return None
    if is_baseline(path):
        return Side(load_baseline(path))
    if path.suffix != ".eval" and (path.suffix != ".json" or b'"eval"' not in path.read_bytes()):
        raise UserError(
            f"{path} is neither a log nor a baseline file. Give a checkpoint as its folder, and "
            "outputs that were made elsewhere as `replay/NAME -M file=PATH`."
        )
    run = read_run(path)
    return Side(profile_of(run), run)


def _with_wit(side: Side | SystemSpec) -> Side | SystemSpec:
    if isinstance(side, SystemSpec) or not side.run:
        return side
    run = with_wit(side.run, CHANGED_SCORERS)
    return side if run is side.run else Side(profile_of(run), run)


def _model(source: str) -> str:
    path = workspace.user_path(source)
    if path.is_dir():
        # `local/` looks in checkpoints/ first, where another model may have this name.
        namesake = (workspace.checkpoints() / source).resolve()
        return f"local/{path if namesake.exists() and namesake != path else source}"
    if "/" not in source or source[0] in "./~" or path.suffix in (".eval", ".json"):
        raise UserError(
            f"There is no file {path}. Give a log, a baseline file, or a model such as local/NAME."
        )
    return source


def _is_checkpoint(folder: Path) -> bool:
    return bool(weight_files(folder)) or (folder / MANIFEST_FILE).exists()


def _task_like(profile: Profile, options: Generation) -> tuple[TaskSpec, Task]:
    """Build a stored run's task again, refusing any difference before time or money is spent."""
    spec = options.task_spec(profile.benchmark.task, profile.benchmark.options)
    try:
        task = build_task(spec)
    except UserError as error:
        raise UserError(
            f"Cannot set up the task of the stored run. {error} `-T data=PATH` names moved data."
        ) from None
    everything = [Item.model_validate((s.metadata or {})[KEY]) for s in task.dataset]
    wanted = set(profile.positions)
    items = [item for item in everything[: options.limit] if item.position in wanted]
    if inputs_hash(items) != profile.inputs_hash:
        raise UserError(
            f"The stored run has another signature: its items ({profile.items}) are not those of "
            f"{spec.name} now. Restore the data and options, or make the baseline again."
        )
    ranking = profile.figures.get(profile.benchmark.ranking)
    signatures = map(signature_of, task.scorer or [])
    if ranking and ranking.signature not in signatures:
        raise UserError(
            f"The stored run has another signature of `{ranking.measure.name}` than the task now "
            f"gives ({ranking.signature}). Make the baseline again, with `witbench baseline MODEL "
            "FILE` or `witbench baseline LOG FILE`."
        )
    if items != everything[: len(items)]:
        spec.limit, spec.sample_ids = None, [item.id for item in items]
    elif len(items) < len(everything):
        spec.limit = len(items)
    return spec, task


def _generated(
    system: SystemSpec, spec: TaskSpec, task: Task, epochs: int | None, samples: int
) -> Side:
    items = len(spec.sample_ids or task.dataset[: spec.limit])
    if epochs is None:
        epochs = min(MAX_EPOCHS, math.ceil(samples / items)) if will_sample(system, task) else 1
    tell(f"{spec.name}: {system.model}, {items:,} items × {epochs}")
    side = run_side(spec.model_copy(update={"epochs": epochs}), task, system)
    _refuse_outage(side)
    return side
