"""`witbench sweep`."""

from pathlib import Path

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.gate.options import Generation
from witbench.harness.gate.profiles import Profile, check_metric
from witbench.harness.gate.sides import run_side, trained_for
from witbench.harness.gate.sweeping import checkpoints_of, plot, points_of, sweep_report
from witbench.harness.runs.running import build_task
from witbench.harness.tables import writing
from witbench.harness.terminal import JsonFlag, tell

_INCOMPLETE = 2


def sweep(
    run: str,
    *,
    metric: str | None = None,
    options: Generation = Generation(),  # noqa: B008
    as_json: JsonFlag = False,
) -> int:
    """Score every checkpoint of a training run, and plot the score against the step.

    Exits with 2 if a checkpoint could not be run. The others are still reported.

    Args:
        run: A folder of checkpoint-STEP folders: its name in checkpoints/, or its path.
        metric: The one to plot. The default ranks the task.
    """
    name = run.removeprefix("local/").rstrip("/")
    folder = _run_folder(name)
    models = {step: f"local/{name}/{path.name}" for step, path in checkpoints_of(folder).items()}
    spec = options.task_spec(trained_for(next(iter(models.values()))))
    spec.epochs = options.epochs or 1
    task = build_task(spec)
    if metric:
        check_metric(metric)
    profiles, problems = dict[int, Profile](), list[str]()
    for step, model in models.items():
        system = options.system(model, options.model_args)
        tell(f"{spec.name}: step {step}")
        try:
            profiles[step] = profile = run_side(spec, task, system).profile
        except UserError as error:
            problems.append(f"Not run: step {step}.")
            tell(f"Step {step} failed. {error}")
            continue
        if (metric := metric or profile.benchmark.ranking) not in profile.figures:
            raise UserError(
                f"Step {step} has no `{metric}`. Add its scorer with -T scorers=, or give --metric "
                f"one of: {', '.join(profile.figures)}."
            )
    if not (profiles and metric):
        raise UserError(f"No checkpoint of {name} could be run. Mend the problems above.")
    points = points_of(profiles, metric)
    report = sweep_report(folder.name, profile, points, metric, problems)
    stem = writing.store_results(
        f"{folder.name}-{profile.benchmark.task}-sweep",
        md=report.as_markdown(),
        json=writing.as_json(report.content),
        png=plot(points, metric, report.title),
    )
    report.show(as_json)
    tell(f"Wrote {stem}.png, and the table as Markdown and JSON.")
    return _INCOMPLETE if problems else 0


def _run_folder(name: str) -> Path:
    for folder in (workspace.checkpoints() / name, workspace.user_path(name)):
        if name and folder.is_dir():
            return folder
    raise UserError(
        f"There is no training run {name!r}, in {workspace.checkpoints()} or as a path. Give the "
        "folder that holds the checkpoint-STEP folders."
    )
