"""Counts each rating once, however often and in whatever form its file is read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from witbench.harness.ratings.importing.batches import Batch
from witbench.harness.ratings.importing.files import refuse
from witbench.harness.ratings.records import ANONYMOUS, Rating, after_code_pages

SURE_COPY = 20
"""So many ratings without one disagreement are the same person's."""


@dataclass
class Outcome:
    added: list[Rating] = field(default_factory=list)
    replaced: list[Rating] = field(default_factory=list)
    known: int = 0
    copy_of: str | None = None

    @property
    def remark(self) -> str:
        if not self.copy_of:
            return ""
        return f" They repeat those of {self.copy_of}; for another person's, give --rater-name."


class Ledger:
    """A study's ratings so far, against which each further file is held."""

    def __init__(self, earlier: Sequence[Rating] = ()) -> None:
        self._ratings: dict[object, Rating] = {}
        self._said: dict[object, dict[str, Rating]] = defaultdict(dict)
        self._spellings: dict[str, set[str]] = defaultdict(set)
        """By each form that a code page may leave of some texts, those texts."""
        self._counts: Counter[str] = Counter()
        self._origins: dict[str, str] = {}
        self._repeated: set[str] = set()
        for rating in earlier:
            self._note(rating)
        self._earlier = set(self._counts)

    @property
    def ratings(self) -> list[Rating]:
        return list(self._ratings.values())

    def take(self, batch: Batch, *, replacing: bool = False) -> Outcome:
        outcome, problems = Outcome(), []
        originals = {} if batch.names_raters else self._originals(batch.ratings)
        outcome.copy_of = next((name.split(ANONYMOUS)[0] for name in originals.values()), None)
        # A rater's name can lose its letters too.
        for name in self._counts:
            originals |= {form: name for form in after_code_pages(name) if form not in self._counts}
        origin = self._origin(batch)
        named = [
            r._replace(rater=originals.get(r.rater, r.rater), origin=origin) for r in batch.ratings
        ]
        for rating in self._renumbered(named):
            old = self._ratings.get(rating.identity) or self._in_another_spelling(rating)
            if old and old.value != rating.value:
                problems.append(
                    f"{rating.place}: {rating.rater} rated the same item differently "
                    f"{f'in {old.place}' if old.file else 'before'}. Give --rater-name if this is "
                    "another person, or import with --replace if it is a correction."
                )
            # Of two spellings, that with fewer lost letters is the one that boards can find.
            elif old and _texts(old).count("?") <= _texts(rating).count("?"):
                outcome.known += 1
                continue
            outcome.added.append(rating)
            if old:
                outcome.replaced.append(old)
                self._forget(old)
        refuse([] if replacing else problems)
        for rating in outcome.added:
            self._note(rating)
        return outcome

    def _note(self, rating: Rating) -> None:
        self._counts[rating.rater] += 1
        self._ratings[rating.identity] = rating
        self._origins.setdefault(rating.key, rating.origin)
        texts = _texts(rating)
        self._said[texts, _verdict(rating)][rating.rater] = rating
        for form in after_code_pages(texts) - {texts}:
            self._spellings[form].add(texts)
        if rating.repeat:
            self._repeated.add(rating.key)

    def _forget(self, rating: Rating) -> None:
        self._counts[rating.rater] -= 1
        del self._ratings[rating.identity]
        del self._said[_texts(rating), _verdict(rating)][rating.rater]

    def _origin(self, batch: Batch) -> str:
        keys = {rating.key for rating in batch.ratings}
        shared = Counter(self._origins[key] for key in keys if key in self._origins).most_common(1)
        return shared[0][0] if shared and 2 * shared[0][1] >= len(keys) else str(batch.path)

    def _agreeing(self, rating: Rating) -> Iterator[dict[str, Rating]]:
        """Who said the same, also where one of the two files lost letters to a code page."""
        texts, verdict = _texts(rating), _verdict(rating)
        for form in (*after_code_pages(texts), *self._spellings.get(texts, ())):
            if said := self._said.get((form, verdict)):
                yield said

    def _in_another_spelling(self, rating: Rating) -> Rating | None:
        return next((s[rating.rater] for s in self._agreeing(rating) if rating.rater in s), None)

    def _originals(self, ratings: Sequence[Rating]) -> dict[str, str]:
        """A file that names no rater may be a known one's under a new name, or with more rows."""
        agreed: dict[str, Counter[str]] = defaultdict(Counter)
        sizes = Counter(rating.rater for rating in ratings)
        for rating in ratings:
            if rating.rater not in self._counts:
                agreed[rating.rater].update(set().union(*self._agreeing(rating)))
        return {
            rater: other
            for rater, others in agreed.items()
            for other, shared in reversed(others.most_common())
            if shared >= max(SURE_COPY, min(sizes[rater], self._counts[other]))
            or (shared == sizes[rater] == self._counts[other] and other in self._earlier)
        }

    def _renumbered(self, ratings: Sequence[Rating]) -> Iterator[Rating]:
        """A file numbers its own repeats of a text. An id that is stored keeps its number."""
        repeated = self._repeated | {rating.key for rating in ratings if rating.repeat}
        groups: dict[object, list[Rating]] = defaultdict(list)
        for rating in ratings:
            if rating.key in repeated:
                groups[rating._replace(repeat=0).identity].append(rating)
            else:
                yield rating
        for same in groups.values():
            stored: dict[str, int] = {}
            for number in count():
                if not (old := self._ratings.get(same[0]._replace(repeat=number).identity)):
                    break
                stored[old.item] = number
            kept = {stored[rating.item] for rating in same if rating.item in stored}
            free = (number for number in count() if number not in kept)
            for rating in same:
                yield rating._replace(
                    repeat=stored[rating.item] if rating.item in stored else next(free)
                )


def _texts(rating: Rating) -> str:
    return f"{rating.key}\n{rating.rival_key}" if rating.rival else rating.key


def _verdict(rating: Rating) -> object:
    """All that was said of the texts, by whomever."""
    return rating.system, rating.rival_system, rating.repeat, rating.question, rating.value
