"""A suite: a TOML file that names tasks and systems."""

import tomllib
from importlib.resources import files
from itertools import combinations
from pathlib import Path
from typing import Any, Self

from inspect_ai.model import GenerateConfig
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from witbench.harness import workspace
from witbench.harness.benchmarks import TASK_FILE
from witbench.harness.errors import UserError, invalid_fields
from witbench.harness.runs.systems import check_name
from witbench.harness.tables.text_files import read_text


class TaskSpec(BaseModel):
    """A task of a suite. Any other key is an option of the task."""

    model_config = ConfigDict(extra="allow")

    name: str
    limit: int | None = Field(default=None, ge=1)
    epochs: int = Field(default=1, ge=1)
    sample_ids: list[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        if isinstance(value, dict) and (file := value.get(TASK_FILE)):
            name = value["name"] if "@" in value["name"] else f"{file}@{value['name']}"
            return {key: each for key, each in value.items() if key != TASK_FILE} | {"name": name}
        return {"name": value} if isinstance(value, str) else value

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


class SystemSpec(BaseModel):
    """A system of a suite. Any other key is a decoding setting of Inspect's `GenerateConfig`."""

    model_config = ConfigDict(extra="allow")

    model: str
    name: str | None = None
    prompt: str | None = None
    shots: int | None = Field(default=None, ge=0, strict=True)
    examples: str | None = None
    model_args: dict[str, Any] = {}
    base_url: str | None = None
    solver: str | None = None
    solver_args: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _known_settings(self) -> Self:
        if unknown := self.settings.keys() - GenerateConfig.model_fields.keys():
            raise ValueError(f"`{min(unknown)}` is not a decoding setting")
        if self.solver_args and not self.solver:
            raise ValueError("`solver_args` needs a `solver`")
        GenerateConfig(**self.settings)
        return self

    @model_validator(mode="after")
    def _usable_name(self) -> Self:
        if self.name is not None:
            try:
                check_name(self.name, self.model)
            except UserError as error:
                raise ValueError(str(error).rstrip(".")) from None
        return self

    @property
    def label(self) -> str:
        """What messages call it, before it has a run."""
        return self.name or " + ".join(filter(None, [self.model, self.solver]))

    @property
    def prompting(self) -> dict[str, Any]:
        """The task options that it sets for itself, in place of the task's."""
        return self.model_dump(include={"prompt", "shots", "examples"}, exclude_none=True)

    @property
    def settings(self) -> dict[str, Any]:
        return self.model_extra or {}


class Suite(BaseModel):
    model_config = ConfigDict(extra="forbid")

    note: str = ""
    rank_by: str | None = None
    grader: str | None = None
    rubric: Path | None = None
    budget: int | None = None
    tasks: list[TaskSpec] = Field(min_length=1)
    systems: list[SystemSpec] = Field(min_length=1)

    @model_validator(mode="after")
    def _one_name_a_system(self) -> Self:
        for a, b in combinations(self.systems, 2):
            if a.name and a.name == b.name:
                raise ValueError(f"two systems are named {a.name!r}")
            if a != b and a == b.model_copy(update={"name": a.name}):
                raise ValueError(f"{a.label!r} and {b.label!r} differ only in name")
        return self


def find_suite(name: str) -> Path:
    """Find a suite as a file, or else among those in the package."""
    shipped = {path.stem: path for path in Path(str(files("witbench.tasks"))).glob("suites/*.toml")}
    if (path := workspace.user_path(name)).is_file():
        return path
    if name not in shipped:
        raise UserError(
            f"There is no suite {path}. Give a file, or one of: {', '.join(sorted(shipped))}."
        )
    return shipped[name]


def read_suite(path: Path) -> Suite:
    try:
        return Suite.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}. Mend it.") from None
    except ValidationError as error:
        raise UserError(f"{path}: {invalid_fields(error)}. Mend the suite.") from None
