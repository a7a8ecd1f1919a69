"""Hands a study's units to the raters of the page, and records what they answer."""

import hashlib
import random
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from witbench.harness.errors import UserError
from witbench.harness.ratings.records import Rating
from witbench.harness.ratings.store import Store, Visit
from witbench.harness.ratings.studies import Study

MAX_RATERS = 10_000
HOLD_SECONDS = 600
"""For so long, a unit on a rater's screen is expected to get their rating."""


@dataclass
class Seat:
    """One rater's visits, by the units' codes, with the latest last."""

    done: dict[str, Visit] = field(default_factory=dict)
    open: dict[str, Visit] = field(default_factory=dict)
    """The last of these is on their screen. The others were, before they went back."""
    last_seen: float = float("-inf")


class Desk:
    """What it holds in memory changes only after the store has, and is rebuilt from the store."""

    def __init__(self, store: Store, study: Study) -> None:
        self.store, self.study = store, study
        self._names = {rater.secret_hash: rater.name for rater in store.raters(study.name)}
        self._counts = Counter(code for _, code in study.rated_codes(store.counted(study.name)))
        self._seats: dict[str, Seat] = defaultdict(Seat)
        rated = study.rated_codes(store.ratings(study.name))
        for visit in store.visits(study.name):
            seat = self._seats[visit.rater]
            is_done = visit.skipped or (visit.rater, visit.code) in rated
            (seat.done if is_done else seat.open)[visit.code] = visit

    def join(self, secret: str, consent: str, about: Mapping[str, str]) -> bool:
        """Admit whoever holds a secret, once however often they ask, unless the study is full."""
        if not self.rater_with(secret) and len(self._names) < MAX_RATERS:
            name, secret_hash = f"rater-{secrets.token_hex(5)}", _hashed(self.study.invite + secret)
            self.store.add_rater(self.study.name, name, secret_hash, consent, about)
            self._names[secret_hash] = name
        return bool(self.rater_with(secret))

    def rater_with(self, secret: str) -> str | None:
        """A browser's secret is another rater in each study. 0.3.0 hashed the secret alone."""
        names = self._names
        return names.get(_hashed(self.study.invite + secret)) or names.get(_hashed(secret))

    def history(self, rater: str) -> list[str]:
        return list(self._seats[rater].done)

    def current(self, rater: str) -> Visit | None:
        """Give the visit that belongs on the rater's screen. It stays there until they answer."""
        seat = self._seats[rater]
        if len(seat.done) >= self.study.quota:
            seat.open.clear()
            return None
        if not seat.open:
            code = self._least_rated(seat)
            seat.open[code] = Visit(rater, code, skipped=False, offensive=False)
        seat.last_seen = time.monotonic()
        return next(reversed(seat.open.values()))

    def begin(self, visit: Visit) -> None:
        """Store an unanswered visit, so that its flag and its place outlast the tab and server."""
        if self._is_new(visit):
            self.store.add_visits(self.study.name, [visit])
            seat = self._seats[visit.rater]
            seat.open.pop(visit.code, None)
            seat.open[visit.code] = visit

    def answer(self, visit: Visit, values: Mapping[str, float]) -> bool:
        """Store an answer, unless the unit has one: a second tab or a retry overwrites nothing."""
        steps = set(self.study.scale.steps)
        if values and (set(values) != set(self.study.questions) or set(values.values()) - steps):
            raise UserError(f"Answer each question with {self.study.scale.allowed}.")
        if not self._is_new(visit):
            return False
        with self.store.transaction():
            self.store.add_ratings(self.study.name, self._ratings(visit, values))
            self.store.add_visits(self.study.name, [visit])
        seat = self._seats[visit.rater]
        seat.open.pop(visit.code, None)
        seat.done[visit.code] = visit
        self._counts[visit.code] += not visit.skipped
        return True

    def undo(self, rater: str, code: str) -> None:
        """Withdraw the rater's latest answer, if it is to that unit. Its flag stays."""
        if self.history(rater)[-1:] != [code]:
            return
        seat = self._seats[rater]
        visit = replace(seat.done[code], skipped=False)
        any_answers = self._ratings(visit, dict.fromkeys(self.study.questions, 0))
        with self.store.transaction():
            self.store.remove_ratings(self.study.name, any_answers)
            self.store.add_visits(self.study.name, [visit])
        self._counts[code] -= not seat.done.pop(code).skipped
        seat.open[code] = visit

    def _is_new(self, visit: Visit) -> bool:
        done = self._seats[visit.rater].done
        if visit.code not in self.study.units:
            raise UserError("This study has no such item.")
        if visit.code not in done and len(done) >= self.study.quota:
            raise UserError("You have already seen all your items.")
        return visit.code not in done

    def _least_rated(self, seat: Seat) -> str:
        """Choose a unit that is new to the rater, counting those on screens as rated already."""
        since, units = time.monotonic() - HOLD_SECONDS, self.study.units
        present = (other for other in self._seats.values() if other.last_seen > since)
        held = Counter(code for other in present for code in other.open)
        previous = units[next(reversed(seat.done))].context if seat.done else None
        return min(
            (code for code in units if code not in seat.done),
            key=lambda code: (
                self._counts[code] + held[code],
                units[code].context == previous,
                random.random(),
            ),
        )

    def _ratings(self, visit: Visit, values: Mapping[str, float]) -> list[Rating]:
        unit = self.study.units[visit.code].facing(visit.rater)
        return [unit.rated(visit.rater, question, value) for question, value in values.items()]


def _hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
