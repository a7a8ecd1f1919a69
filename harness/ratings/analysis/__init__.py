"""From ratings to figures, tests and reports."""
