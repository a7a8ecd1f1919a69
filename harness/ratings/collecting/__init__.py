"""Designing a study and putting it to raters, on a page or in sheets."""
