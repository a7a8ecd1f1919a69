"""Hands a study's units to the raters of the page, and records what they answer."""

import hashlib
import json
import random
import secrets
from collections import Counter, defaultdict
from collections.abc import Mapping

from witbench.harness.errors import UserError
from witbench.harness.ratings.records import Rating
from witbench.harness.ratings.store import Store, Visit
from witbench.harness.ratings.studies import Study, Unit

MAX_RATERS = 10_000


class Desk:
    """What it holds in memory changes only after the store has, and is rebuilt from the store."""

    def __init__(self, store: Store, study: Study, per_rater: int | None = None) -> None:
        self.store, self.study = store, study
        self.quota = min(per_rater or len(study.units), len(study.units))
        self._names = {secret_hash: name for name, secret_hash, _ in store.raters(study.name)}
        self._visits: dict[str, dict[str, Visit]] = defaultdict(dict)
        for visit in store.visits(study.name):
            self._visits[visit.rater][visit.code] = visit
        code_of = {unit: code for code, unit in study.units.items()}
        rated = {(Unit(r.context, r.text, r.rival), r.rater) for r in store.counted(study.name)}
        self._counts = Counter(code_of[unit] for unit, _ in rated)
        self._on_screen: dict[str, str] = {}

    def join(self, consent: str, about: Mapping[str, str]) -> str:
        """A new rater's secret, of which only a hash is kept."""
        if len(self._names) >= MAX_RATERS:
            raise UserError(f"This study is full, at {MAX_RATERS:,} raters.")
        secret, name = secrets.token_urlsafe(24), f"rater-{secrets.token_hex(5)}"
        self.store.add_rater(self.study.name, name, _hashed(secret), consent, json.dumps(about))
        self._names[_hashed(secret)] = name
        return secret

    def rater_with(self, secret: str) -> str | None:
        return self._names.get(_hashed(secret))

    def history(self, rater: str) -> list[str]:
        return list(self._visits[rater])

    def current(self, rater: str) -> str | None:
        """The least rated unit that is new to the rater. It stays theirs until they answer."""
        seen = self._visits[rater]
        if len(seen) >= self.quota:
            return None
        if rater not in self._on_screen:
            units, offered = self.study.units, Counter(self._on_screen.values())
            previous = units[next(reversed(seen))].context if seen else None
            self._on_screen[rater] = min(
                (code for code in units if code not in seen),
                key=lambda code: (
                    self._counts[code],
                    offered[code],
                    units[code].context == previous,
                    random.random(),
                ),
            )
        return self._on_screen[rater]

    def answer(self, visit: Visit, values: Mapping[str, float]) -> None:
        """Sending it again, after a reply that was lost, changes nothing."""
        seen, steps = self._visits[visit.rater], set(self.study.scale.steps)
        if visit.code not in self.study.units:
            raise UserError("This study has no such item.")
        if values and (set(values) != set(self.study.questions) or set(values.values()) - steps):
            raise UserError(f"Answer each question with {self.study.scale.allowed}.")
        if visit.code not in seen and len(seen) >= self.quota:
            raise UserError("You have already seen all your items.")
        with self.store.transaction():
            self._withdraw(visit.rater, visit.code)
            self.store.add_ratings(self.study.name, self._ratings(visit.rater, visit.code, values))
            self.store.add_visits(self.study.name, [visit])
        self._forget(visit.rater, visit.code)
        seen[visit.code] = visit
        self._counts[visit.code] += not visit.skipped
        if self._on_screen.get(visit.rater) == visit.code:
            del self._on_screen[visit.rater]

    def undo(self, rater: str, code: str) -> None:
        if code in self._visits[rater]:
            with self.store.transaction():
                self._withdraw(rater, code)
            self._forget(rater, code)
            self._on_screen[rater] = code

    def _ratings(self, rater: str, code: str, values: Mapping[str, float]) -> list[Rating]:
        unit = self.study.units[code].facing(rater)
        return [unit.rated(rater, question, value) for question, value in values.items()]

    def _withdraw(self, rater: str, code: str) -> None:
        any_answers = self._ratings(rater, code, dict.fromkeys(self.study.questions, 0))
        self.store.remove_ratings(self.study.name, any_answers)
        self.store.remove_visit(self.study.name, rater, code)

    def _forget(self, rater: str, code: str) -> None:
        if earlier := self._visits[rater].pop(code, None):
            self._counts[code] -= not earlier.skipped


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
