"""Whether a system draws its outputs at random. One that does not gains nothing from epochs."""

from collections.abc import Mapping
from typing import Any

from inspect_ai import Task
from inspect_ai.log import read_eval_log_sample

from witbench.harness.models.hub import model_folder
from witbench.harness.models.manifest import load_manifest
from witbench.harness.runs.logs import Run, read_finished_log
from witbench.harness.runs.suites import SystemSpec
from witbench.harness.runs.systems import provider_of

_FIXED_PROVIDERS = ("control", "replay", "deepl")


def will_sample(system: SystemSpec, task: Task) -> bool:
    defaults = task.config.model_dump(exclude_none=True)
    provider, _, name = system.model.partition("/")
    if provider == "local" and (manifest := load_manifest(model_folder(name))):
        defaults = manifest.decoding or defaults
    return _samples(system.model, {**defaults, **system.model_args, **system.settings})


def did_sample(run: Run) -> bool:
    log = read_finished_log(run.log, header_only=True)
    config = log.eval.model_generate_config.merge(log.plan.config).model_dump(exclude_none=True)
    # Only an output tells what a checkpoint's own settings came to.
    first = read_eval_log_sample(run.log, run.answers[0].item.id, run.epochs[0])
    decoding = (first.output.metadata or {}).get("decoding") or {}
    used = {name: value for name, value in config.items() if name not in run.system.dropped}
    return _samples(run.system.model, {**used, **decoding})


def _samples(model: str, settings: Mapping[str, Any]) -> bool:
    greedy = settings.get("temperature") == 0 or settings.get("top_k") == 1
    searches = settings.get("num_beams", 1) != 1
    return not (provider_of(model) in _FIXED_PROVIDERS or greedy or searches)
