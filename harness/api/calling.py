"""What differs when the caller is a user's program: it may change folder, and run an event loop."""

import asyncio
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from witbench.harness import workspace
from witbench.harness.runs.running import as_user_error

Result = TypeVar("Result")


@contextmanager
def as_a_command() -> Iterator[None]:
    """Take relative paths from the current folder, and raise every mistake as a `UserError`."""
    before, workspace.STARTED_IN = workspace.STARTED_IN, Path.cwd()
    try:
        with as_user_error():
            yield
    finally:
        workspace.STARTED_IN = before


def off_the_loop(work: Callable[[], Result]) -> Result:
    """Call a function that starts an event loop, in another thread if this one runs a loop."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(max_workers=1) as thread:
            return thread.submit(work).result()
    return work()


def in_notebook() -> bool:
    """Tell whether this is a Jupyter kernel, whose event loop Inspect can enter again."""
    kernel = sys.modules.get("ipykernel.kernelapp")
    return bool(kernel and kernel.IPKernelApp.initialized())
