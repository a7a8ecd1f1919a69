"""Why a system failed, in words that can be published."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from witbench.harness import workspace
from witbench.harness.errors import UserError, first_line
from witbench.harness.runs.suites import SystemSpec
from witbench.harness.text import one_line

MAX_CHARACTERS = 300

_SECRET_NAME = re.compile(r"key|token|secret|password|authorization", re.IGNORECASE)
_MIN_SECRET = 8
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@|(?<=\?)\S*=\S*")


def full_reason(error: BaseException, system: SystemSpec) -> str:
    """For the terminal. Servers and libraries quote keys in their errors."""
    is_ours = isinstance(error, UserError)
    reason = str(error) if is_ours else f"{type(error).__name__}: {first_line(error)}."
    named = {**os.environ, **system.model_args}
    secrets = [value for name, value in named.items() if _SECRET_NAME.search(name)]
    secrets = [str(value).rpartition(" ")[2] for value in secrets]
    for secret in (each for each in secrets if len(each) >= _MIN_SECRET):
        reason = reason.replace(secret, "[key]")
    # What a user adds to a request is theirs to keep, and a server's complaint can quote it.
    for table in (system.settings | system.model_args).values():
        for text in _texts(table) if isinstance(table, dict) else ():
            for part in (text, text.rpartition(" ")[2]):
                reason = reason.replace(part, "[key]") if len(part) >= _MIN_SECRET else reason
    return _URL_CREDENTIALS.sub("", reason)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    else:
        yield str(value)


def public_reason(reason: str) -> str:
    """For the board: short, and without the folders of this machine."""
    for folder, short in ((workspace.home(), ""), (workspace.STARTED_IN, ""), (Path.home(), "~/")):
        if folder.parent != folder:
            reason = reason.replace(f"{folder}{os.sep}", short)
    reason = one_line(reason)
    return reason if len(reason) <= MAX_CHARACTERS else reason[:MAX_CHARACTERS] + "…"
