"""What everything plugs into, and the Python API: `score`, `evaluate` and `load`."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["evaluate", "load", "score"]

if TYPE_CHECKING:
    from witbench.harness.api import evaluate, load, score
else:

    def __getattr__(name: str) -> object:
        # On first use, so that the command line does not wait for Inspect and pandas.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.api"), name)
