"""Spreading pure Python work over the cores."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

In = TypeVar("In")
Out = TypeVar("Out")

_MIN_INPUTS_EACH = 6
_MAX_WORKERS = 8


def map_on_cores(work: Callable[[In], Out], inputs: Sequence[In]) -> list[Out]:
    """Map in forked workers on Linux. Elsewhere forking is unsafe, and spawning too slow."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    if (workers := min(cores, len(inputs) // _MIN_INPUTS_EACH, _MAX_WORKERS)) < 2:
        return list(map(work, inputs))
    # Ctrl-C is for this process to report, not for each worker.
    fork, ignore = multiprocessing.get_context("fork"), (signal.SIGINT, signal.SIG_IGN)
    with ProcessPoolExecutor(workers, fork, signal.signal, ignore) as pool:
        return list(pool.map(work, inputs))
