"""Whether a system draws its outputs at random. One that does not gains nothing from epochs."""

from collections.abc import Mapping
from typing import Any

from inspect_ai import Task

from witbench.harness.models.hub import model_folder
from witbench.harness.models.manifest import load_manifest
from witbench.harness.runs.decoding import WITHOUT_DECODING
from witbench.harness.runs.logs import Run
from witbench.harness.runs.suites import SystemSpec
from witbench.harness.runs.systems import provider_of


def will_sample(system: SystemSpec, task: Task) -> bool:
    defaults = task.config.model_dump(exclude_none=True)
    provider, _, name = system.model.partition("/")
    if provider == "local" and (manifest := load_manifest(model_folder(name))):
        defaults = manifest.decoding or defaults
    return _samples(system.model, {**defaults, **system.model_args, **system.settings})


def did_sample(run: Run) -> bool:
    return _samples(run.system.model, run.decoding or {})


def _samples(model: str, settings: Mapping[str, Any]) -> bool:
    greedy = settings.get("temperature") == 0 or settings.get("top_k") == 1
    searches = settings.get("num_beams", 1) != 1
    return not (provider_of(model) in WITHOUT_DECODING or greedy or searches)
