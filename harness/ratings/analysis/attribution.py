"""Whose outputs the ratings are of."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import NamedTuple

from witbench.harness.ratings.records import Rating
from witbench.harness.ratings.scales import SUCCESS_NEEDS, SUCCESSFUL
from witbench.harness.ratings.studies import Study


class Judged(NamedTuple):
    """One output, with its ratings or the votes that it took part in."""

    item: str
    """Outputs for the same item are paired across systems, and count as one draw."""
    key: str
    ratings: Sequence[Rating]


@dataclass(frozen=True)
class Entry:
    outputs: list[Judged] = field(default_factory=list)
    failed: int = 0
    total: int = 0
    """The number of the run's outputs, rated or not, of which `failed` failed."""

    @property
    def failure_rate(self) -> float:
        return self.failed / self.total if self.failed else 0.0

    @property
    def failure_error(self) -> float:
        return math.sqrt(self.failure_rate * (1 - self.failure_rate) / max(1, self.total))


def by_question(ratings: Iterable[Rating]) -> dict[str, list[Rating]]:
    grouped: dict[str, list[Rating]] = defaultdict(list)
    for rating in ratings:
        grouped[rating.question].append(rating)
    senses, forms = (grouped.get(question, []) for question in SUCCESS_NEEDS)
    form = {(rating.unit, rating.rater): rating.value for rating in forms}
    both = [
        sense._replace(question=SUCCESSFUL, value=min(sense.value, form[sense.unit, sense.rater]))
        for sense in senses
        if (sense.unit, sense.rater) in form
    ]
    return ({SUCCESSFUL: both} if both else {}) | grouped


def by_key(ratings: Iterable[Rating]) -> dict[str, list[Rating]]:
    """Group the ratings by the text that was rated. A vote is listed under both its texts."""
    grouped: dict[str, list[Rating]] = defaultdict(list)
    for rating in ratings:
        for key in {rating.key, rating.rival_key} - {""}:
            grouped[key].append(rating)
    return dict(grouped)


def entries_of(study: Study, ratings: Sequence[Rating]) -> dict[str, Entry]:
    """Give each system its rated outputs, by the study's key or else as the files name them."""
    if not study.entrants:
        return _as_named(ratings)
    of_key = by_key(ratings)
    return {
        entrant.name: Entry(
            [
                Judged(o.context or o.key, o.key, of_key[o.key])
                for o in entrant.outputs
                if o.key in of_key
            ],
            entrant.failed,
            entrant.total,
        )
        for entrant in study.entrants
    }


class Vote(NamedTuple):
    item: str
    rating: Rating
    system: str
    rival: str


def sides(system: str, entry: Entry) -> Iterator[tuple[str, Rating, bool]]:
    """Each rating with its item, and whether the system wrote `text` and not `rival`."""
    for output in entry.outputs:
        for rating in output.ratings:
            alike = rating.rival_key in ("", rating.key)
            yield (
                output.item,
                rating,
                rating.system == system if alike else rating.key == output.key,
            )


def votes_between(entries: Mapping[str, Entry]) -> list[Vote]:
    """A vote between two texts counts for every pair of systems that wrote them."""
    writers: dict[Rating, tuple[str, list[str], list[str]]] = {}
    for name, entry in entries.items():
        for item, rating, first in sides(name, entry):
            _, systems, rivals = writers.setdefault(rating, (item, [], []))
            (systems if first else rivals).append(name)
    return [
        Vote(item, rating, system, rival)
        for rating, (item, systems, rivals) in writers.items()
        for system, rival in product(systems, rivals)
        if system != rival
    ]


def _as_named(ratings: Sequence[Rating]) -> dict[str, Entry]:
    unnamed = _names_of_origins(rating for rating in ratings if not rating.system)
    # One prompt for all, such as "Tell me a joke", does not make them one item.
    prompted = len({rating.context for rating in ratings}) > 1
    by_id = not _are_row_numbers(ratings)
    items: dict[str, str] = {}
    outputs: dict[str, dict[tuple[str, int], list[Rating]]] = defaultdict(lambda: defaultdict(list))
    for rating in ratings:
        sides = [(rating.system or unnamed.get(rating.origin, ""), rating.key)]
        if rating.rival_system:
            sides.append((rating.rival_system, rating.rival_key or rating.key))
        elif rating.rival:
            sides.append((unnamed.get(rating.origin, ""), rating.rival_key))
        for system, key in sides:
            items.setdefault(key, (prompted and rating.context) or (by_id and rating.item) or key)
            outputs[system][key, rating.repeat].append(rating)
    return {
        system: Entry([Judged(items[key], key, rated) for (key, _), rated in texts.items()])
        for system, texts in outputs.items()
    }


def _are_row_numbers(ratings: Sequence[Rating]) -> bool:
    """Most outputs that are in several files have another id in each, so ids name no items."""
    ids: dict[object, dict[str, str]] = defaultdict(dict)
    for rating in ratings:
        ids[rating.unit, rating.origin][rating.file] = rating.item
    agree = [len(set(of_file.values())) == 1 for of_file in ids.values() if len(of_file) > 1]
    return 2 * sum(agree) < len(agree)


def _names_of_origins(ratings: Iterable[Rating]) -> Mapping[str, str]:
    files: dict[str, set[str]] = defaultdict(set)
    for rating in ratings:
        files[rating.origin].add(rating.file)
    stems = Counter(Path(origin).stem for origin in files)
    return {
        origin: (Path(origin).stem if stems[Path(origin).stem] == 1 else origin)
        + f" and {len(its) - 1} more" * (len(its) > 1)
        for origin, its in files.items()
    }
