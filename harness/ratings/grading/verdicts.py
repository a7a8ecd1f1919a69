"""Verdicts that were paid for, kept in the workspace so that none is bought twice."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from witbench.harness import workspace
from witbench.harness.errors import UserError

_SCHEMA = """CREATE TABLE IF NOT EXISTS verdicts_v1 (
    grader TEXT, prompt TEXT, winner TEXT, reply TEXT, made REAL, PRIMARY KEY (grader, prompt))"""


class Verdict(NamedTuple):
    winner: str | None
    """One of "A", "B" and "TIE", or None if the reply names none."""
    reply: str


def recall(grader: str, prompt: str) -> Verdict | None:
    """Find a grader's stored verdict on a prompt, which holds the question and both texts."""
    query = "SELECT winner, reply FROM verdicts_v1 WHERE grader=? AND prompt=?"
    with _opened() as store:
        row = store.execute(query, (grader, _storable(prompt))).fetchone()
    return Verdict(*row) if row else None


def verdicts_of(grader: str) -> list[tuple[str, str | None]]:
    """List the prompts that a grader has answered, each with the winner that it named."""
    query = "SELECT prompt, winner FROM verdicts_v1 WHERE grader=?"
    with _opened() as store:
        return store.execute(query, (grader,)).fetchall()


def keep(grader: str, prompt: str, verdict: Verdict) -> None:
    row = (grader, _storable(prompt), verdict.winner, _storable(verdict.reply), time.time())
    with _opened() as store:
        store.execute("REPLACE INTO verdicts_v1 VALUES (?, ?, ?, ?, ?)", row)


def _storable(text: str) -> str:
    """Escape half of a surrogate pair, which a cut-off reply can end in and SQLite refuses."""
    return text.encode(errors="backslashreplace").decode()


@contextmanager
def _opened() -> Iterator[sqlite3.Connection]:
    path = workspace.home() / "verdicts.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=30)) as store, store:
            store.execute(_SCHEMA)
            yield store
    except sqlite3.Error as error:
        raise UserError(
            f"Cannot use {path} ({error}). Check the free space, or move the file away."
        ) from None
