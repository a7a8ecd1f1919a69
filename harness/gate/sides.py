"""The runs behind a command's arguments: logs, baseline files, and models that are run for it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from inspect_ai import Task

from witbench.harness import workspace
from witbench.harness.benchmarks import DEFAULT_TASK
from witbench.harness.errors import UserError
from witbench.harness.gate.baselines import is_baseline, load_baseline
from witbench.harness.gate.growing import (
    GrowingRun,
    meant_signature,
    part_of,
    progress,
    refuse_unfit,
)
from witbench.harness.gate.looks import epochs_for
from witbench.harness.gate.options import Generation, Pairs
from witbench.harness.gate.profiles import Profile, profile_of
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


@dataclass(frozen=True)
class Side:
    """One of the runs that are compared."""

    profile: Profile
    run: Run | None = None
    """The whole run, which a baseline file does not hold."""


Source = tuple[str, Pairs]
"""An argument that names a run, and the model arguments that go with it."""


def resolve(
    sources: Sequence[Source], options: Generation, samples: int, usual: Profile | None = None
) -> list[Side]:
    """Load or run each source. A model that samples is run for about so many samples.

    Models are run on the items of a stored run, or else with the task and limit of `usual`.
    """
    found = find_sides(sources, options, usual)
    return on_same_items([whole_side(each, options.epochs, samples) for each in found])


def find_sides(
    sources: Sequence[Source], options: Generation, usual: Profile | None = None
) -> list[Side | GrowingRun]:
    """Load the stored runs, and set up those of the models, which are not yet run."""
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
        if isinstance(each, Side) and each.run:
            refuse_unfit(each.run)
    if not systems:
        return [each for each in found if isinstance(each, Side)]
    if stored:
        spec, task = _task_like(stored[0], options)
    elif usual and options.task in (None, usual.benchmark.task):
        spec, task = _task_again(usual, options)
    else:
        task = build_task(spec := options.task_spec(trained_for(systems[-1].model)))
    return [each if isinstance(each, Side) else GrowingRun(spec, task, each) for each in found]


def whole_side(side: Side | GrowingRun, epochs: int | None, samples: int) -> Side:
    """Run a model on all the items, for the given epochs or else for about so many samples."""
    if isinstance(side, Side):
        return side
    usual = epochs_for(samples, side.items) if side.samples else 1
    with side:
        return side_of(side.up_to(side.items, epochs or usual))


def side_of(run: Run) -> Side:
    return Side(profile_of(run), run)


def on_same_items(sides: Sequence[Side]) -> list[Side]:
    """If a check stopped one run at a sample of its items, cut the other down to those."""
    for short, whole in itertools.permutations(sides, 2):
        if short.run and meant_signature(short.run) == whole.profile.signature:
            positions, signature = set(short.profile.positions), short.profile.signature
            if positions < set(whole.profile.positions):
                run = whole.run and part_of(whole.run, positions, max(whole.run.epochs))
                cut = side_of(run) if run else Side(whole.profile.only(positions, signature))
                return [cut if side is whole else side for side in sides]
    return list(sides)


def trained_for(model: str) -> str:
    provider, _, name = model.partition("/")
    manifest = load_manifest(model_folder(name)) if provider == "local" else None
    return manifest.task if manifest else DEFAULT_TASK


def run_side(spec: TaskSpec, task: Task, system: SystemSpec) -> Side:
    with progress() as display:
        refuse_unfit(run := ensure_run(spec, task, system, display))
    return side_of(run)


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
    return side_of(read_run(path))


def _with_wit(side: Side | SystemSpec) -> Side | SystemSpec:
    if isinstance(side, SystemSpec) or not side.run:
        return side
    run = with_wit(side.run, CHANGED_SCORERS)
    return side if run is side.run else side_of(run)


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


def _task_again(earlier: Profile, options: Generation) -> tuple[TaskSpec, Task]:
    """Build the task of a baseline that is saved again, whose data may have changed since."""
    spec = options.task_spec(earlier.benchmark.task, earlier.benchmark.options)
    everything, wanted = _items(task := build_task(spec)), set(earlier.positions)
    items = [item for item in everything if item.position in wanted]
    if earlier.is_limited and not options.limit and 0 < len(items) < len(everything):
        tell(f"Keeping its limit of {len(items):,} items. For all, give --limit {len(everything)}.")
        _narrow(spec, everything, items)
    return spec, task


def _task_like(profile: Profile, options: Generation) -> tuple[TaskSpec, Task]:
    """Build a stored run's task again, refusing any difference before time or money is spent."""
    spec = options.task_spec(profile.benchmark.task, profile.benchmark.options)
    try:
        task = build_task(spec)
    except UserError as error:
        raise UserError(
            f"Cannot set up the task of the stored run. {error} `-T data=PATH` names moved data."
        ) from None
    everything, wanted = _items(task), set(profile.positions)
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
    _narrow(spec, everything, items)
    return spec, task


def _items(task: Task) -> list[Item]:
    return [Item.model_validate((sample.metadata or {})[KEY]) for sample in task.dataset]


def _narrow(spec: TaskSpec, everything: list[Item], items: list[Item]) -> None:
    if items != everything[: len(items)]:
        spec.limit, spec.sample_ids = None, [item.id for item in items]
    elif len(items) < len(everything):
        spec.limit = len(items)
