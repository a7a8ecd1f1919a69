"""Measures of an output, one file each."""
