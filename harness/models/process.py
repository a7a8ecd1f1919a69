"""Settings of the whole process that suit large tensors and many lasting objects."""

import atexit
import ctypes
import gc
import platform
from functools import cache

_GLIBC_OPTIONS = {
    "M_TRIM_THRESHOLD": (-1, 2**31 - 1),
    "M_MMAP_MAX": (-4, 0),
    "M_ARENA_MAX": (-8, 1),
}


@cache
def tune_process() -> None:
    # torch and transformers import a million lasting objects, which each collection would walk.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # It would hand every large tensor back to the system, and fault the next one in afresh.
        for option, value in _GLIBC_OPTIONS.values():
            ctypes.CDLL(None).mallopt(option, value)
