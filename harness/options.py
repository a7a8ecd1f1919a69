"""The `-T` and `-S` options, as Inspect hands them to a task or a solver."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import plain_errors

Factory = TypeVar("Factory", bound=Callable[..., Any])


def checked(factory: Factory) -> Factory:
    """Goes under `@task` or `@solver`. An unknown option, or any `UserError`, ends in one line."""
    signature = inspect.signature(factory)
    known = signature.parameters

    @functools.wraps(factory)
    def build(*arguments: Any, **options: Any) -> Any:
        with plain_errors():
            if unknown := options.keys() - known.keys():
                raise UserError(
                    f"{factory.__name__} has no option `{min(unknown)}`. "
                    f"It has: {', '.join(known)}."
                )
            read = {name: _read_as(known[name].annotation, v) for name, v in options.items()}
            return factory(*arguments, **read)

    # Inspect would drop a misspelt option with a warning, and run on the default data.
    misspelt = inspect.Parameter("misspelt", inspect.Parameter.VAR_KEYWORD)
    build.__dict__["__signature__"] = signature.replace(parameters=[*known.values(), misspelt])
    return cast(Factory, build)


def as_typed(value: object) -> str:
    """Inspect reads a value as YAML and splits it at commas, so `Jokes, new.csv` is a list."""
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _read_as(declared: Any, value: object) -> object:
    if declared is inspect.Parameter.empty:
        return value
    fits = functools.partial(TypeAdapter(declared).validator.isinstance_python, strict=True)
    return as_typed(value) if not fits(value) and fits(as_typed(value)) else value
