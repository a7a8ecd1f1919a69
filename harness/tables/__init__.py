"""Tables: the one reader of users' files, and the one writer of results."""

from witbench.harness.tables.reading import Row, Table, read_table

__all__ = ["Row", "Table", "read_table"]
