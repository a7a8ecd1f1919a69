"""Paired comparisons of runs, and the regression check built on them."""
