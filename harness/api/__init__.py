"""The Python API. Each function gives a pandas DataFrame with a row for each output."""

from witbench.harness.api.runs import evaluate, load
from witbench.harness.api.scoring import score

__all__ = ["evaluate", "load", "score"]
