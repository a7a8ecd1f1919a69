"""What a board holds. Its JSON file has these very fields."""

from dataclasses import dataclass, field

from witbench.harness.arena.findings import ArenaReport
from witbench.harness.statistics import Estimate

PEOPLE = "human ratings"
"""Stands for the scorer in a column of stored ratings."""


@dataclass(frozen=True)
class Column:
    name: str
    scorer: str
    signature: str
    scale: tuple[int, int] = (0, 100)


@dataclass
class SystemResult:
    """One row of a board: a system or a control, with its figures and its rank."""

    system: str
    fingerprint: str
    control: bool
    n: int
    failures: dict[str, int]
    tokens: int
    characters: int
    seconds: float
    dollars: float | None
    figures: dict[str, Estimate]
    optimised: list[str]
    """The columns whose scorer the system was optimised against."""
    rated: dict[str, dict[str, int]] = field(default_factory=dict)
    """By column of ratings: how many ratings, outputs and raters its figure rests on."""
    rank: int | None = None
    places: tuple[int, int] | None = None
    """The best and the worst that it may hold."""
    note: str = ""
    """Why it has no rank."""
    caution: str = ""
    """Why its rank may flatter it."""
    lost: bool | None = None
    """Of a spoiled control: whether the references beat it, or without them some system does."""
    no_better_than: list[str] | None = None
    """Of a system: the spoiled controls that it is not shown to beat."""


@dataclass(frozen=True)
class NotRun:
    system: str
    reason: str


@dataclass(frozen=True)
class Board:
    task: str
    data: str
    items: int
    signature: str
    ranking: str
    beside: list[str]
    columns: list[Column]
    rows: list[SystemResult]
    notes: list[str] = field(default_factory=list)
    not_run: list[NotRun] = field(default_factory=list)
    evidence: str = ""
    """A sentence that says what decides the ranks."""
    failing: dict[str, str] = field(default_factory=dict)
    """By column, how it fails its controls."""
    arena: ArenaReport | None = None

    @property
    def leading(self) -> list[Column]:
        """The ranking column, if there is one, and those beside it."""
        by_name = {column.name: column for column in self.columns}
        return [by_name[name] for name in (self.ranking, *self.beside) if name in by_name]

    @property
    def is_ranked_by_people(self) -> bool:
        return any(c.name == self.ranking and c.scorer == PEOPLE for c in self.columns)
