"""The outputs that a system brings to an arena, and the fixed order of any two systems' matches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from witbench.harness.arena.grader import Match
from witbench.harness.hashing import digest
from witbench.harness.items import Item
from witbench.harness.runs.frames import run_frame, scored_measures
from witbench.harness.runs.logs import Run
from witbench.harness.text import normalise, one_line


@dataclass(frozen=True)
class Contestant:
    name: str
    fingerprint: str
    outputs: dict[str, list[str]]
    """By item id, a text for each epoch. A blank one loses without a call."""
    is_control: bool = False

    @cached_property
    def key(self) -> str:
        return digest(self.fingerprint, self.outputs)


def items_of(run: Run) -> list[Item]:
    distinct = {answer.item.id: answer.item for answer in run.answers}
    return sorted(distinct.values(), key=lambda item: item.position)


def contestants_of(runs: Sequence[Run], names: Sequence[str]) -> list[Contestant]:
    """Only the scorers that all the runs have can make an output forfeit, which keeps it fair."""
    shared = [
        measure.name
        for measure, _ in scored_measures(runs[0])
        if (measure.collapse == "copied" or measure.name == "repeated")
        and all(measure in dict(scored_measures(run)) for run in runs)
    ]
    return [
        Contestant(name, run.system.fingerprint, _outputs(run, shared), run.system.is_control)
        for run, name in zip(runs, names, strict=True)
    ]


def _outputs(run: Run, faults: Sequence[str]) -> dict[str, list[str]]:
    """Blank out what failed, gives back the prompt, was copied, or repeats within its epoch."""
    measures = [pair for pair in scored_measures(run) if pair[0].name in faults]
    frame = run_frame(run, measures)
    words = frame.output.map(lambda text: normalise(text) or text)
    forfeits = frame.assign(words=words).duplicated(["epoch", "words"])
    forfeits |= words == frame.prompt.map(normalise)
    for measure, _ in measures:
        if measure.name in frame:
            forfeits |= frame[measure.name] == (100 if measure.lower_is_better else 0)
    texts = frame.output.map(one_line).mask(forfeits, "")
    return {str(item): own.tolist() for item, own in texts.groupby(frame.id, sort=False)}


class Fixture:
    """All the matches that two systems can play, in an order that depends on those two alone.

    They go through their items once for each epoch, taking turns to be shown first, and then
    through all of that again with the places swapped.
    """

    def __init__(self, ours: Contestant, theirs: Contestant, items: Mapping[str, Item]) -> None:
        self._ours, self._theirs, self._items = ours, theirs, items
        seed = digest(sorted([ours.fingerprint, theirs.fingerprint]))
        shared = ours.outputs.keys() & theirs.outputs.keys()
        self._ids = sorted(shared, key=lambda item: digest(seed, item))
        counts = (len(side.outputs[item]) for side in (ours, theirs) for item in shared)
        self._epochs = max(counts, default=0)
        self._opens = (int(seed, 16) + (ours.fingerprint < theirs.fingerprint)) % 2

    def __len__(self) -> int:
        return 2 * self._epochs * len(self._ids)

    def match(self, number: int) -> tuple[Match, bool]:
        """Give a match, and whether our text is the first in it."""
        lap, place = divmod(number, len(self._ids))
        swapped, epoch = divmod(lap, self._epochs)
        item = self._items[self._ids[place]]
        ours, theirs = (side.outputs[item.id] for side in (self._ours, self._theirs))
        texts = ours[epoch % len(ours)], theirs[epoch % len(theirs)]
        if (self._opens + place + epoch + swapped) % 2:
            return Match(item, *texts), True
        return Match(item, *texts[::-1]), False
