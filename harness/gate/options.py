"""The command-line options for a model that has to be run."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Parameter, validators
from pydantic import ValidationError

from witbench.harness.errors import UserError, invalid_fields
from witbench.harness.runs.settings import parse_settings
from witbench.harness.runs.suites import SystemSpec, TaskSpec

Pairs = list[str] | None
BaselineArguments = Annotated[
    Pairs, Parameter(name="-B", negative="", help="As -M, for a baseline that is a model.")
]


@Parameter(name="*", negative="", group="For a model that has to be run")
@dataclass(frozen=True, kw_only=True)
class Generation:
    task: str | None = None
    """The default is that of a stored run, or of the checkpoint, or else punchline."""
    task_args: Annotated[Pairs, Parameter(name="-T")] = None
    """A task option, as key=value."""
    limit: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None
    """Only so many items."""
    epochs: Annotated[int | None, Parameter(validator=validators.Number(gte=1, lte=1000))] = None
    """Outputs an item."""
    model_args: Annotated[Pairs, Parameter(name="-M")] = None
    """A model argument, as key=value."""
    settings: Annotated[Pairs, Parameter(name="--set")] = None
    """A decoding setting, such as temperature=0.7."""
    solver: str | None = None
    """Such as witbench/three_step."""
    solver_args: Annotated[Pairs, Parameter(name="-S")] = None
    """A solver argument, as key=value."""

    def system(self, model: str, model_args: Pairs) -> SystemSpec:
        chosen = {
            "model": model,
            "model_args": parse_settings(model_args),
            "solver": self.solver,
            "solver_args": parse_settings(self.solver_args),
        }
        try:
            return SystemSpec.model_validate(parse_settings(self.settings) | chosen)
        except ValidationError as error:
            raise UserError(f"Bad settings: {invalid_fields(error)}.") from None

    def task_spec(self, name: str, stored_options: dict[str, Any] | None = None) -> TaskSpec:
        given = parse_settings(self.task_args)
        if own := given.keys() & TaskSpec.model_fields.keys():
            raise UserError(f"`{min(own)}` is not a task option. See --help.")
        options = {k: v for k, v in (stored_options or {}).items() if v is not None} | given
        return TaskSpec(name=self.task or name, limit=self.limit, **options)
