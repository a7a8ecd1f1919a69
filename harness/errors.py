"""The one exception for mistakes that a user can mend."""

from pydantic import ValidationError


class UserError(Exception):
    """Names a cause and its remedy. Shown as a message, without a traceback."""


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote inside a message."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


def invalid_fields(error: ValidationError) -> str:
    """Each rejected field with its reason, on one line."""
    problems = []
    for problem in error.errors():
        reason = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            reason = "unknown setting"
        field = ".".join(map(str, problem["loc"]))
        problems.append(f"{field}: {reason}" if field else reason)
    return "; ".join(problems)
