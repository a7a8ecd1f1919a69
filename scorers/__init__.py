"""Measures: plain functions, each with a thin Inspect wrapper."""

from witbench.scorers.encoders.preferences import rankgen_scores

__all__ = ["rankgen_scores"]
