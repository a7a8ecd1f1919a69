"""Which stored outputs a run may use: its folder is named by a hash of all that decides it."""

import ast
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from inspect_ai import Task
from inspect_ai.model import Model

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest, digest_files
from witbench.harness.inspect_glue import registry_lookup, server_of
from witbench.harness.measures import scoring_options
from witbench.harness.models.hub import PINNED, model_identity
from witbench.harness.runs.logs import read_finished_log
from witbench.harness.runs.suites import SystemSpec, TaskSpec
from witbench.harness.runs.systems import TRANSPORT_SETTINGS


@dataclass(frozen=True)
class Plan:
    """A system on a task. `task` is built from `spec`, and its version covers the data."""

    spec: TaskSpec
    task: Task
    system: SystemSpec
    model: Model

    @property
    def folder(self) -> Path:
        return self._folder_for(self.spec.options)

    def scored_otherwise(self) -> Iterator[Path]:
        """The finished logs that differ from this run only in their scorers, the latest first."""
        scoring = scoring_options()
        own = {name: value for name, value in self.spec.options.items() if name not in scoring}
        logs = workspace.logs().glob(f"{self._label}-*/*.eval")
        for path in sorted(logs, key=lambda path: path.name, reverse=True):
            try:
                given = read_finished_log(path, header_only=True).eval.task_args_passed
            except UserError:
                continue
            theirs = {name: value for name, value in given.items() if name in scoring}
            if self._folder_for(own | theirs) == path.parent:
                yield path

    def _folder_for(self, options: dict[str, Any]) -> Path:
        spec = self.spec.model_dump(include=set(TaskSpec.model_fields)) | options
        system = self.system.model_dump(exclude=set(TRANSPORT_SETTINGS))
        model = [str(self.model), server_of(self.model)]
        key = digest([self.task.version, spec, *model, system], self._solver)
        return workspace.logs() / f"{self._label}-{key}"

    @property
    def _label(self) -> str:
        return re.sub(r"[^\w.-]+", "-", f"{self.spec.name.rpartition('@')[2]}-{self.system.model}")[
            :100
        ]

    @cached_property
    def _solver(self) -> list[object] | None:
        if self.system.solver is None:
            return None
        ranker = self.system.solver_args.get("ranker")
        weights = model_identity(str(ranker)) if ranker else PINNED
        return [digest_files(solver_files(self.system.solver)), weights]


def solver_files(solver: str) -> list[Path]:
    """The solver's own file, and those beside it that it imports, however indirectly."""
    path = workspace.user_path(solver.rpartition("@")[0] or solver)
    if not path.is_file():
        factory: Any = registry_lookup("solver", solver) or registry_lookup("agent", solver)
        if factory is None:
            raise UserError(f"There is no solver {solver!r}. Give witbench/NAME, or FILE.py@NAME.")
        path = Path(inspect.getfile(inspect.unwrap(factory)))
    found = [path]
    for file in found:
        beside = (file.with_name(f"{name}.py") for name in _imported_names(file))
        found += [each for each in beside if each.is_file() and each not in found]
    return sorted(found)


def _imported_names(file: Path) -> set[str]:
    names = set()
    for node in ast.walk(ast.parse(file.read_bytes(), file.name)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names |= {alias.name for alias in node.names} | {getattr(node, "module", "") or ""}
    return {name.rpartition(".")[2] for name in names}
