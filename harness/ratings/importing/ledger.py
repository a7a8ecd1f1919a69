"""Counts each rating once, however often and in whatever form its file is read."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count

from witbench.harness.ratings.importing.batches import Batch
from witbench.harness.ratings.importing.files import refuse
from witbench.harness.ratings.records import Rating, after_code_pages


@dataclass
class Outcome:
    added: list[Rating] = field(default_factory=list)
    replaced: list[Rating] = field(default_factory=list)
    known: int = 0


class Ledger:
    """A study's ratings so far, against which each further file is held."""

    def __init__(self, earlier: Sequence[Rating] = ()) -> None:
        self._ratings: dict[object, Rating] = {}
        self._said: dict[object, Rating] = {}
        self._spellings: dict[str, set[str]] = defaultdict(set)
        """By each form that a code page may leave of some texts, those texts."""
        self._raters: set[str] = set()
        self._repeated: set[str] = set()
        for rating in earlier:
            self._note(rating)

    @property
    def ratings(self) -> list[Rating]:
        return list(self._ratings.values())

    def take(self, batch: Batch, *, replacing: bool = False) -> Outcome:
        """Add a file's new ratings. One that contradicts a stored one needs `replacing`."""
        outcome, problems = Outcome(), []
        # A rater's name can lose its letters to a code page, as a text can.
        names = {form: name for name in sorted(self._raters) for form in after_code_pages(name)}
        names |= {name: name for name in self._raters}
        named = [r._replace(rater=names.get(r.rater, r.rater)) for r in batch.ratings]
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
        self._raters.add(rating.rater)
        self._ratings[rating.identity] = rating
        texts = _texts(rating)
        self._said[texts, _verdict(rating)] = rating
        for form in after_code_pages(texts) - {texts}:
            self._spellings[form].add(texts)
        if rating.repeat:
            self._repeated.add(rating.key)

    def _forget(self, rating: Rating) -> None:
        del self._ratings[rating.identity]
        del self._said[_texts(rating), _verdict(rating)]

    def _in_another_spelling(self, rating: Rating) -> Rating | None:
        """Find the same rating where one of the two files lost letters to a code page."""
        texts, verdict = _texts(rating), _verdict(rating)
        forms = (*after_code_pages(texts), *self._spellings.get(texts, ()))
        return next(filter(None, (self._said.get((form, verdict)) for form in forms)), None)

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
    """Give all of a rating but its texts and its place in a file."""
    systems = rating.system, rating.rival_system
    return rating.rater, systems, rating.repeat, rating.question, rating.value
