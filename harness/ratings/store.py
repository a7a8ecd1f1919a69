"""The workspace's ratings, in one SQLite file."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from witbench.harness import workspace
from witbench.harness.errors import UserError, first_line
from witbench.harness.ratings.records import Rating
from witbench.harness.ratings.studies import Study, Terms

VERSION = 1
EVERYONE = ""

_IDENTITY = "study, rater, question, context, text, system, rival, rival_system, item"
_FIELDS = ", ".join(Rating._fields)
_SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS studies (name TEXT PRIMARY KEY, plan TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS ratings (study, {_FIELDS}, PRIMARY KEY ({_IDENTITY}));
CREATE TABLE IF NOT EXISTS raters (
    study, name, secret_hash UNIQUE, consent, about, joined DEFAULT CURRENT_TIMESTAMP,
    PRIMARY KEY (study, name));
CREATE TABLE IF NOT EXISTS visits (
    study, rater, code, skipped, offensive, PRIMARY KEY (study, rater, code));
CREATE TABLE IF NOT EXISTS exclusions (study, rater, PRIMARY KEY (study, rater));
PRAGMA user_version = {VERSION};
COMMIT;
"""


def folder() -> Path:
    return workspace.home() / "ratings"


def store_path() -> Path:
    return folder() / "ratings.sqlite"


@dataclass(frozen=True)
class Visit:
    """A rater's turn at one unit of a study.

    One that is not skipped and has no ratings is still open: it was begun, or undone.
    """

    rater: str
    code: str
    skipped: bool
    offensive: bool


@dataclass(frozen=True)
class Rater:
    """Someone who gave their consent on the page."""

    name: str
    secret_hash: str
    consent: str
    """The text that they agreed to."""
    about: dict[str, str]
    joined: str
    """The date and time, in UTC."""


@contextmanager
def opened() -> Iterator["Store"]:
    """Open the store, making it if there is none."""
    folder().mkdir(parents=True, exist_ok=True)
    try:
        connection = sqlite3.connect(
            store_path(), timeout=60, isolation_level=None, check_same_thread=False
        )
        with closing(connection):
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise UserError(f"{store_path()} is of a later witbench. Upgrade to open it.")
            if not version:
                connection.executescript(_SCHEMA)
            # A commit returns only once it is on the disk.
            connection.execute("PRAGMA synchronous = FULL")
            yield Store(connection)
    except sqlite3.OperationalError as error:
        raise UserError(
            f"Cannot use {store_path()} ({first_line(error)}). What it holds is safe. Check the "
            "free space and its permissions, and try again."
        ) from None
    except sqlite3.Error as error:
        raise UserError(
            f"{store_path()} is damaged ({first_line(error)}). Restore it from a copy."
        ) from None


def stored_studies(*, rated: bool = False, models_too: bool = False) -> dict[str, Study]:
    """Give people's studies by name, the earliest first; with `rated`, only those with ratings."""
    if not store_path().exists():
        return {}
    with opened() as store:
        studies = [study for study in store.studies() if models_too or not study.by_model]
        return {s.name: s for s in studies if not rated or store.is_rated(s.name)}


def study_named(name: str) -> Study:
    if name not in (studies := stored_studies(models_too=True)):
        known = ", ".join(studies) or "none yet"
        raise UserError(f"There is no study {name}. Choose from: {known}.")
    return studies[name]


def counted_ratings(study: Study) -> list[Rating]:
    with opened() as store:
        return store.counted(study.name)


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run, self._run_many = connection.execute, connection.executemany
        self._connection = connection

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and no other process writes meanwhile."""
        self._run("BEGIN IMMEDIATE")
        with self._connection:
            yield

    def studies(self) -> list[Study]:
        """List the studies, the earliest first."""
        plans = self._run("SELECT plan FROM studies ORDER BY rowid")
        return [Study.model_validate_json(plan) for (plan,) in plans]

    def register(self, study: Study) -> Study:
        """Add a study if its name is new, and return the stored one."""
        plan = study.model_dump_json()
        self._run("INSERT OR IGNORE INTO studies VALUES (?, ?)", [study.name, plan])
        (plan,) = self._run("SELECT plan FROM studies WHERE name = ?", [study.name]).fetchone()
        stored = Study.model_validate_json(plan)
        if stored.by_model != study.by_model:
            raise UserError(f"The study {study.name} is a model's. Give a new --study.")
        if (stored.scale_name, stored.units) != (study.scale_name, study.units):
            raise UserError(f"The study {study.name} has another design. Give a new --study.")
        return stored

    def set_terms(self, study: Study, terms: Terms) -> Study:
        """Store a study's terms, and return the study with them."""
        study = study.model_copy(update={"terms": terms})
        plan = study.model_dump_json()
        self._run("UPDATE studies SET plan = ? WHERE name = ?", [plan, study.name])
        return study

    def ratings(self, study: str) -> list[Rating]:
        rows = self._run(f"SELECT {_FIELDS} FROM ratings WHERE study = ? ORDER BY rowid", [study])
        return list(map(Rating._make, rows))

    def counted(self, study: str) -> list[Rating]:
        excluded = self.excluded(study)
        ratings = [] if EVERYONE in excluded else self.ratings(study)
        return [rating for rating in ratings if rating.rater not in excluded]

    def is_rated(self, study: str) -> bool:
        excluded = self.excluded(study)
        return EVERYONE not in excluded and bool(self.rater_names(study) - excluded)

    def rater_names(self, study: str) -> set[str]:
        rows = self._run("SELECT DISTINCT rater FROM ratings WHERE study = ?", [study])
        return {rater for (rater,) in rows}

    def add_ratings(self, study: str, ratings: Iterable[Rating]) -> None:
        marks = ", ".join("?" * (1 + len(Rating._fields)))
        self._run_many(f"INSERT INTO ratings VALUES ({marks})", ((study, *r) for r in ratings))

    def remove_ratings(self, study: str, ratings: Iterable[Rating]) -> None:
        names = _IDENTITY.split(", ")
        self._run_many(
            f"DELETE FROM ratings WHERE {' AND '.join(f'{name} = :{name}' for name in names)}",
            ({"study": study, **rating._asdict()} for rating in ratings),
        )

    def visits(self, study: str) -> list[Visit]:
        query = "SELECT rater, code, skipped, offensive FROM visits WHERE study = ? ORDER BY rowid"
        return [Visit(*row) for row in self._run(query, [study])]

    def add_visits(self, study: str, visits: Iterable[Visit]) -> None:
        rows = ((study, *vars(visit).values()) for visit in visits)
        self._run_many("INSERT OR REPLACE INTO visits VALUES (?, ?, ?, ?, ?)", rows)

    def add_rater(
        self, study: str, name: str, secret_hash: str, consent: str, about: Mapping[str, str]
    ) -> None:
        self._run(
            "INSERT INTO raters (study, name, secret_hash, consent, about) VALUES (?, ?, ?, ?, ?)",
            [study, name, secret_hash, consent, json.dumps(about)],
        )

    def raters(self, study: str) -> list[Rater]:
        """List who joined on the page, the earliest first."""
        fields = "name, secret_hash, consent, about, joined"
        rows = self._run(f"SELECT {fields} FROM raters WHERE study = ? ORDER BY rowid", [study])
        return [
            Rater(name, secret_hash, consent, json.loads(about), joined)
            for name, secret_hash, consent, about, joined in rows
        ]

    def excluded(self, study: str) -> set[str]:
        rows = self._run("SELECT rater FROM exclusions WHERE study = ?", [study])
        return {rater for (rater,) in rows}

    def set_excluded(self, study: str, raters: Iterable[str]) -> None:
        self._run("DELETE FROM exclusions WHERE study = ?", [study])
        self._run_many("INSERT INTO exclusions VALUES (?, ?)", ((study, r) for r in raters))
