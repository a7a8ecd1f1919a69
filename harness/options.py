"""The `-T` and `-S` options, as Inspect hands them to a task or a solver."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

from witbench.harness.benchmarks import TASK_FILE
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import load_plugins, plain_errors, registry_lookup
from witbench.harness.items import KEY
from witbench.harness.measures import scoring_options

Factory = TypeVar("Factory", bound=Callable[..., Any])

PROMPT_OPTIONS: dict[str, Any] = {
    "prompt": str | None,
    "shots": int | None,
    "examples": str | None,
    "name": str | None,
}
"""The options of every task that belong to the system, and leave the items and scorers alone."""
TASK_FUNCTIONS: dict[str, Callable[..., Any]] = {}
"""The function of each task that takes them, by name. It reads the examples as it reads items."""


def checked(factory: Factory) -> Factory:
    """Goes under `@task` or `@solver`. An unknown option, or any `UserError`, ends in one line.

    A task with `**scoring` also takes `scorers`, the options of every scorer and `PROMPT_OPTIONS`.
    """
    signature = inspect.signature(factory)
    known = {n: p for n, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
    takes_scoring = len(known) < len(signature.parameters)
    # Inspect leaves the task's folder once it has loaded the file.
    file = Path(factory.__code__.co_filename).resolve()
    if takes_scoring:
        TASK_FUNCTIONS[factory.__name__] = factory

    @functools.wraps(factory)
    def build(*arguments: Any, **options: Any) -> Any:
        load_plugins()
        types = {name: each.annotation for name, each in known.items()}
        if takes_scoring:
            types |= {n: t for n, t in PROMPT_OPTIONS.items() if n not in known} | scoring_options()
        with plain_errors():
            if unknown := options.keys() - types.keys():
                raise UserError(
                    f"{factory.__name__} has no option `{min(unknown)}`. "
                    f"It has: {', '.join(types)}."
                )
            built = factory(*arguments, **{n: _read_as(types[n], v) for n, v in options.items()})
        record = (getattr(built, "metadata", None) or {}).get(KEY, {})
        name = factory.__name__
        if record.get("task") == name and not registry_lookup("task", f"witbench/{name}"):
            # A board needs the task again, to run its controls.
            record["options"][TASK_FILE] = str(file)
        return built

    # Inspect would drop a misspelt option with a warning, and run on the default data.
    misspelt = inspect.Parameter("misspelt", inspect.Parameter.VAR_KEYWORD)
    build.__dict__["__signature__"] = signature.replace(parameters=[*known.values(), misspelt])
    return cast(Factory, build)


def as_typed(value: object) -> str:
    """Undo Inspect's reading of a value as YAML, split at commas.

    To it, `Jokes, new.csv` is a list, and both `{setup}` and `Finish this: {setup}` are tables.
    """
    if isinstance(value, dict):
        key, inner = next(iter(value.items()), (None, None))
        if len(value) > 1 or not isinstance(key, str) or not isinstance(inner, str | dict | None):
            raise UserError(f"""Inspect read {value} as a table. Quote it: -T 'KEY="TEXT"'.""")
        if inner is not None:
            return f"{key}: {as_typed(inner)}"
        return f"{{{key}}}" if key.isidentifier() else f"{key}:"
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _read_as(declared: Any, value: object) -> object:
    if declared is inspect.Parameter.empty:
        return value
    fits = functools.partial(TypeAdapter(declared).validator.isinstance_python, strict=True)
    return as_typed(value) if not fits(value) and fits("") else value
