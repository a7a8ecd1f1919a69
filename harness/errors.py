"""The one exception for mistakes that a user can mend."""

from pydantic import ValidationError


class UserError(Exception):
    """Names a cause and its remedy. Shown as a message, without a traceback."""


def first_line(error: BaseException) -> str:
    """A library's error, short enough to quote inside a message."""
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


def invalid_fields(error: ValidationError) -> str:
    """Each rejected field with its reason, on one line."""
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: "
        + ("unknown setting" if problem["type"] == "extra_forbidden" else problem["msg"])
        for problem in error.errors()
    )
