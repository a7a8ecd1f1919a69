"""Translations that were paid for, kept in the workspace so that none is bought twice."""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from witbench.harness.errors import UserError

KEPT_DAYS = 30
"""A service changes under the same name, so older translations are bought again."""

_SCHEMA = """CREATE TABLE IF NOT EXISTS translations_v1 (
    system TEXT, source TEXT, translation TEXT, made REAL, PRIMARY KEY (system, source))"""


class TranslationMemory:
    def __init__(self, home: Path, system: str) -> None:
        self._path, self._system = home / "translations.sqlite", system

    def recall(self, sources: Iterable[str], since: float = 0) -> dict[str, str]:
        query = (
            "SELECT source, translation FROM translations_v1 WHERE system=? AND source=? AND made>?"
        )
        oldest = max(since, time.time() - KEPT_DAYS * 86_400)
        with self._opened() as store:
            return dict(
                row for s in sources for row in store.execute(query, (self._system, s, oldest))
            )

    def keep(self, translations: Mapping[str, str]) -> None:
        rows = [(self._system, *pair, time.time()) for pair in translations.items()]
        with self._opened() as store:
            store.executemany("REPLACE INTO translations_v1 VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as store, store:
                store.execute(_SCHEMA)
                yield store
        except sqlite3.Error as error:
            raise UserError(
                f"Cannot use {self._path} ({error}). Check the free space, or move the file away."
            ) from None
