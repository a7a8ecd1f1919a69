"""Holding an arena: the exam, the matches, and the record that a later arena adds to."""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain, combinations, islice, pairwise, zip_longest

import numpy as np

from witbench.harness.arena import exam
from witbench.harness.arena.contestants import Contestant, Fixture
from witbench.harness.arena.findings import Findings, Outcome, findings_of
from witbench.harness.arena.grader import MIN_BUDGET, Grader, Match
from witbench.harness.arena.schedule import Pair, Played, Standings, default_budget, schedule
from witbench.harness.errors import UserError
from witbench.harness.items import Item
from witbench.harness.measures import Array
from witbench.harness.ratings.arenas import Pairing, StoredArena, stored_arenas
from witbench.harness.ratings.grading.prompts import prompt_for
from witbench.harness.terminal import tell

DECIDING_KEPT = 1000
_CHARACTERS_A_TOKEN = 3.5


class Contest:
    """An arena that is ready to be held. Making one sends nothing to the grader."""

    def __init__(
        self,
        grader: Grader,
        contestants: Sequence[Contestant],
        items: Sequence[Item],
        budget: int | None,
        board: str | None = None,
    ) -> None:
        """With `board`, the signature of its runs, the arena adds to an earlier one and is kept."""
        self.grader, self.contestants = grader, contestants
        self._items, self._given, self._board = {item.id: item for item in items}, budget, board
        self._numbers = {item: number for number, item in enumerate(self._items)}
        self._signature = grader.signature(items[0])
        self._fixtures = {
            (a, b): Fixture(contestants[a], contestants[b], self._items)
            for a, b in combinations(range(len(contestants)), 2)
        }
        self._earlier = self._earlier_arena()
        known = self._earlier.systems if self._earlier else []
        self._lengths = {
            pair: len(fixture)
            for pair, fixture in self._fixtures.items()
            if not all(contestants[side].key in known for side in pair)
        }

    @property
    def most_calls(self) -> int:
        most = exam.MAX_CALLS + self._allowance(exam_calls=0)
        return min(most, self._given or most)

    @property
    def tokens_a_call(self) -> int:
        """Estimate the mean length of a prompt."""
        item = next(iter(self._items.values()))
        texts = [t for each in self.contestants for own in each.outputs.values() for t in own]
        prompt = prompt_for(item, "", "", *self.grader.rubric(item))
        return round((len(prompt) + 2 * sum(map(len, texts)) / len(texts)) / _CHARACTERS_A_TOKEN)

    def hold(self, is_open: Callable[[Standings, Pair], bool] = Standings.is_open) -> Findings:
        """Examine the grader, and if it passes, let the pairs play while their order `is_open`."""
        tell(f"Examining {self.grader.name}.")
        for_exam = self._given // 2 if self._given else exam.MAX_CALLS
        sat = exam.sit_exam(self.grader, list(self._items.values()), for_exam)
        standings = Standings(len(self.contestants))
        if not sat.failure:
            allowance = self._allowance(sat.calls)
            standings = schedule(self._start(), self._lengths, self._play, allowance, is_open)
        outcomes = {pair: self._outcomes(pair, own) for pair, own in standings.played.items()}
        found = findings_of(
            self.grader.name, self._signature, self.contestants, sat, standings, outcomes
        )
        if self._board and not found.report.objection:
            self._stored(self._board, standings, outcomes).save()
        return found

    def _default(self, systems: int) -> int:
        """The references are no reason to spend more."""
        controls = sum(each.is_control for each in self.contestants)
        return default_budget(systems - controls, len(self._items))

    def _budget(self, systems: int) -> int:
        return self._given or self._default(systems) + exam.MAX_CALLS

    def _allowance(self, exam_calls: int) -> int:
        """Count the calls left for matches. By default, new systems get their pairs' part."""
        part = self._default(len(self.contestants)) * len(self._lengths) // len(self._fixtures)
        return min(self._given - exam_calls if self._given else part, sum(self._lengths.values()))

    def _earlier_arena(self) -> StoredArena | None:
        """Find the largest arena among these systems, unless this one is allowed to spend more."""
        present = {each.key for each in self.contestants}
        usable = (
            arena
            for arena in (stored_arenas(self._board) if self._board else [])
            if arena.signature == self._signature
            and present.issuperset(arena.systems)
            and arena.budget >= self._budget(len(arena.systems))
        )
        return max(usable, key=lambda arena: len(arena.systems), default=None)

    def _start(self) -> Standings:
        if not self._earlier:
            return Standings(len(self.contestants))
        keys, played = [each.key for each in self.contestants], {}
        places = [keys.index(key) for key in self._earlier.systems]
        for ours, theirs, stored in self._earlier.points:
            a, b = places[ours], places[theirs]
            pair, points = (min(a, b), max(a, b)), np.array(stored, float)
            matches = [self._fixtures[pair].match(n)[0] for n in range(len(points))]
            played[pair] = self._played(matches, points if a < b else 1 - points)
        return Standings(len(self.contestants), played)

    def _play(self, numbers: Mapping[Pair, range]) -> dict[Pair, Played]:
        drawn = {pair: list(map(self._fixtures[pair].match, own)) for pair, own in numbers.items()}
        matches = [match for own in drawn.values() for match, _ in own]
        tell(f"Playing {len(matches):,} matches.")
        points, played = iter(self.grader.points(matches)), {}
        for pair, own in drawn.items():
            of_a, we_are_a = np.fromiter(points, float, len(own)), [first for _, first in own]
            played[pair] = self._played([m for m, _ in own], np.where(we_are_a, of_a, 1 - of_a))
        return played

    def _played(self, matches: Sequence[Match], points: Array) -> Played:
        items = np.array([self._numbers[match.item.id] for match in matches])
        return Played(items, points, sum(match.needs_verdict for match in matches))

    def _outcomes(self, pair: Pair, played: Played) -> list[Outcome]:
        drawn = map(self._fixtures[pair].match, range(len(played.points)))
        return [
            Outcome(match, pair, points) if is_first else Outcome(match, pair[::-1], 1 - points)
            for (match, is_first), points in zip(drawn, played.points.tolist(), strict=True)
        ]

    def _stored(
        self, board: str, standings: Standings, outcomes: Mapping[Pair, list[Outcome]]
    ) -> StoredArena:
        systems, earlier = len(self.contestants), self._earlier
        return StoredArena(
            grader=self.grader.name,
            signature=self._signature,
            items=board,
            systems=[each.key for each in self.contestants],
            budget=earlier.budget if earlier and not self._lengths else self._budget(systems),
            points=[
                (a, b, [None if np.isnan(p) else p for p in own.points.tolist()])
                for (a, b), own in standings.played.items()
            ],
            deciding=self._deciding(standings, outcomes),
        )

    def _deciding(
        self, standings: Standings, outcomes: Mapping[Pair, list[Outcome]]
    ) -> list[Pairing]:
        """Take verdicts from each two neighbours in turn, so that all are among those kept."""
        ranked = [n for n in standings.best_first if not self.contestants[n].is_control]
        neighbours = pairwise(ranked if len(ranked) > 1 else standings.best_first)
        judged = [
            [o for o in outcomes.get((min(p), max(p)), []) if o.is_judged] for p in neighbours
        ]
        in_turn = filter(None, chain.from_iterable(zip_longest(*judged)))
        fingerprints = [each.fingerprint for each in self.contestants]
        return [
            Pairing(match.item.id, (fingerprints[a], fingerprints[b]), (match.first, match.second))
            for match, (a, b), _ in islice(in_turn, DECIDING_KEPT)
        ]


def share_of_budget(grader: Grader, arenas: int) -> int | None:
    """Divide the user's budget among a command's arenas, so that it holds for them all."""
    if grader.budget and grader.budget < MIN_BUDGET * arenas:
        raise UserError(
            f"{arenas} boards need a --budget of {MIN_BUDGET * arenas} or more. Raise it, or name "
            "the logs of one board."
        )
    return grader.budget and grader.budget // max(1, arenas)


def announce(contests: Sequence[Contest]) -> None:
    """Say the most that the arenas can cost. This comes before the first call of any of them."""
    if contests:
        calls = sum(contest.most_calls for contest in contests)
        tokens = sum(contest.most_calls * contest.tokens_a_call for contest in contests)
        tell(
            f"{contests[0].grader.name} gets at most {calls:,} calls, with about "
            f"{round(tokens, -3):,} tokens of prompts, and its replies on top. Stored verdicts "
            "cost nothing, and --budget sets the limit."
        )
