"""Process-wide settings, which only the `witbench` and `inspect` commands may change.

A user's own program keeps its allocator, garbage collector and progress bars as they are.
"""

import atexit
import ctypes
import gc
import logging
import platform
import sys
from functools import cache
from pathlib import Path

_GLIBC_OPTIONS = {
    "M_TRIM_THRESHOLD": (-1, 2**31 - 1),
    "M_MMAP_MAX": (-4, 0),
    "M_ARENA_MAX": (-8, 1),
}


@cache
def tune_process() -> None:
    """Suit the allocator and the collector to large tensors and many lasting objects."""
    # torch and transformers import a million lasting objects, which each collection would walk.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # PEFT imports bitsandbytes, which warns of a missing kernel that witbench never uses.
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
    if platform.libc_ver()[0] == "glibc":
        # It would hand every large tensor back to the system, and fault the next one in afresh.
        for option, value in _GLIBC_OPTIONS.values():
            ctypes.CDLL(None).mallopt(option, value)


def is_inspect_command() -> bool:
    """Tell whether this process was started as `inspect` or `python -m inspect_ai`."""
    program = Path(sys.argv[0])
    return program.name in ("inspect", "inspect.exe") or program.parent.name == "inspect_ai"


def hide_loading_bars() -> None:
    """Turn off transformers' progress bars, if this process is one of the two commands."""
    import transformers

    if tune_process.cache_info().currsize or is_inspect_command():
        transformers.logging.disable_progress_bar()
