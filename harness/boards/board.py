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
    meaning: str
    scale: tuple[int, int] = (0, 100)
    lower_is_better: bool = False
    is_prediction: bool = False

    @property
    def decimals(self) -> int:
        return 2 if self.scorer == PEOPLE else 1

    @property
    def label(self) -> str:
        return self.name + " (predicted)" * self.is_prediction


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
    beats: list[str] = field(default_factory=list)
    """The ranked systems that it is shown to beat, the best first. Some may share its rank."""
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
    verdict: str = ""
    """A sentence that says which system is best and whether its lead is real, or why none is."""
    evidence: str = ""
    """A sentence that says what decides the ranks."""
    method: str = ""
    """How the intervals and tests behind the ranks were made, in the words of a paper."""
    failing: dict[str, str] = field(default_factory=dict)
    """By column, how it fails its controls."""
    arena: ArenaReport | None = None

    @property
    def leading(self) -> list[Column]:
        """The ranking column, if there is one, and those beside it."""
        by_name = {column.name: column for column in self.columns}
        return [by_name[name] for name in (self.ranking, *self.beside) if name in by_name]

    @property
    def ranking_column(self) -> Column | None:
        return next((column for column in self.columns if column.name == self.ranking), None)
