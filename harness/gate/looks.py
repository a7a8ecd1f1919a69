"""When a check looks at its samples: the plan of a group-sequential test."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from witbench.harness.hashing import digest_number

SAMPLES = 1200
"""How many outputs `compare` draws from a model that samples, and the fewest that pass a check."""
MAX_SAMPLES = 3600
"""The most that a check draws. A baseline file has as many, as its noise is part of every check."""
MAX_EPOCHS = 30

_SAMPLES_BY_LOOK = (150, 300, 600, SAMPLES, 2400, MAX_SAMPLES)
_MOST_DRAWN = 300
"""The largest sample of the items, since Inspect compares each chosen id with every item."""


@dataclass(frozen=True)
class Look:
    """One test of the samples so far. The looks share alpha equally, which by Bonferroni's
    inequality holds however their results are correlated.
    """

    items: int = 0
    epochs: int = 0
    is_partial: bool = False
    """Whether it has only a sample of the items."""
    is_early: bool = False
    """Whether it has too few samples to pass a candidate. A collapse could hide in so few."""
    number: int = 1
    looks: int = 1
    """The looks of the plan, at any of which a candidate can fail."""
    passing_looks: int = 1
    """Those of them that are not early."""

    @property
    def is_last(self) -> bool:
        return self.number == self.looks


ONLY_LOOK = Look()
"""The one look of a check whose samples are fixed beforehand."""


def epochs_for(samples: int, items: int) -> int:
    return min(MAX_EPOCHS, math.ceil(samples / items))


def drawn(positions: Iterable[int], count: int) -> set[int]:
    """Draw a sample of the items, which is always the same and holds every smaller one.

    The first items would mislead where the data is sorted by kind.
    """
    return set(sorted(positions, key=digest_number)[:count])


def plan_looks(items: int, fixed_samples: int | None = None) -> list[Look]:
    """Plan the looks at so many items. `fixed_samples` are those of a stored side that sampled."""
    # Past this, the noise of the stored side is three quarters of the whole.
    most = min(MAX_SAMPLES, max(SAMPLES, 3 * (fixed_samples or MAX_SAMPLES)))
    steps = [samples for samples in _SAMPLES_BY_LOOK if samples < most] + [most]
    enough = (items, epochs_for(SAMPLES, items))
    wanted = [(min(n, items) if n <= _MOST_DRAWN else items, epochs_for(n, items)) for n in steps]
    sizes = sorted({enough, *wanted})
    passing = sum(size >= enough for size in sizes)
    return [
        Look(*size, size[0] < items, size < enough, number, len(sizes), passing)
        for number, size in enumerate(sizes, start=1)
    ]
