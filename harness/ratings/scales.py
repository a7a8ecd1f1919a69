"""What raters are asked, and what they may answer."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from witbench.harness.errors import UserError
from witbench.harness.tables.headers import column_key

FUNNINESS = "funniness"
SUCCESSFUL = "successful"
"""Derived from JOKER's judgements: the translation keeps both the sense and a wordplay."""
SUCCESS_NEEDS = ("sense preservation", "wordplay form")
TIE = 0.5
MAX_STEPS = 100

JOKER_QUESTIONS = {
    "valid": "Is it a valid translation?",
    "not translated": "Is it left untranslated?",
    "nonsense": "Is it nonsense?",
    "syntax problem": "Has it a problem of syntax?",
    "lexical problem": "Has it a wrong or invented word?",
    "lexical field preservation": "Does it keep the lexical field of the source?",
    "sense preservation": "Does it keep the sense of the source's wordplay?",
    "comprehensible terms": "Does it do without specialised terms?",
    "wordplay form": "Is it a wordplay?",
    "identifiable wordplay": "Would a general reader see the wordplay?",
    "over-translation": "Does it add needless wordplay or words?",
    "style shift": "Does its style differ from the source's?",
    "hilariousness shift": "Is it much more or much less funny than the source?",
}
FAULTS = {"not translated", "nonsense", "over-translation"} | {
    name for name in JOKER_QUESTIONS if name.endswith(("problem", "shift"))
}
"""The questions to which yes is the bad answer."""

_YES_NO = {
    **dict.fromkeys(["no", "n", "false", "non", "faux", "нет", "ложь"], 0.0),
    **dict.fromkeys(["yes", "y", "true", "oui", "vrai", "да", "истина"], 1.0),
}
_VOTES = {
    # With the Cyrillic letters that a Russian keyboard gives.
    **dict.fromkeys(["a", "а", "1", "left", "first", "modela", "systema", "texta"], 1.0),
    **dict.fromkeys(["b", "в", "б", "2", "right", "second", "modelb", "systemb", "textb"], 0.0),
    **dict.fromkeys(["tie", "draw", "equal", "same", "both", "neither", "none"], TIE),
    **dict.fromkeys(["bothgood", "bothbad", "tiebothbad"], TIE),
}
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d\d?)?")


@dataclass(frozen=True)
class Scale:
    name: str
    low: int
    high: int
    labels: Mapping[float, str] = field(default_factory=dict)
    words: Mapping[str, float] = field(default_factory=dict)
    """What a cell may hold in place of a number, by `column_key`."""
    questions: Mapping[str, str] = field(default_factory=lambda: {FUNNINESS: "How funny is it?"})

    @property
    def is_pairwise(self) -> bool:
        return self.name == "pairwise"

    @property
    def worded(self) -> bool:
        """Its answers are words, not numbers."""
        return self.words in (_YES_NO, _VOTES)

    @property
    def steps(self) -> list[float]:
        return list(self.labels if self.is_pairwise else range(self.low, self.high + 1))

    def label(self, step: float) -> str:
        return self.labels.get(step, f"{step:g}")

    def worst(self, question: str) -> int:
        """Give the worst answer to a question, which is what a failed output counts as."""
        return self.high if question in FAULTS else self.low

    def value_of(self, cell: str) -> float | None:
        """Read a cell, or give None if it holds nothing that is on this scale."""
        value = None if self.is_pairwise else number_in(cell)
        if value is None:
            named = {column_key(label): step for step, label in self.labels.items()}
            return {**named, **self.words}.get(column_key(cell))
        return value if self.low <= value <= self.high else None

    @property
    def allowed(self) -> str:
        if self.is_pairwise:
            return "A, B or tie"
        return "yes or no" if self.worded else f"a number from {self.low} to {self.high}"


def number_in(cell: str) -> float | None:
    cell = cell.replace("−", "-").removeprefix("'")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


SCALES = {
    scale.name: scale
    for scale in [
        Scale("1-5", 1, 5, {1: "not funny", 5: "very funny"}),
        Scale(
            "0-2",
            0,
            2,
            {0: "not funny", 1: "almost funny", 2: "funny"},
            {"incoherent": 0, "somewhatfunny": 1},
        ),
        Scale("ppo", 0, 2, {0: "incoherent", 1: "somewhat funny", 2: "funny"}),
        Scale("yes-no", 0, 1, {0: "no", 1: "yes"}, _YES_NO, {FUNNINESS: "Is it funny?"}),
        Scale("joker", 0, 1, {0: "no", 1: "yes"}, _YES_NO, JOKER_QUESTIONS),
        Scale(
            "pairwise", 0, 1, {1: "A", TIE: "tie", 0: "B"}, _VOTES, {FUNNINESS: "Which is funnier?"}
        ),
    ]
}


def scale_named(name: str) -> Scale:
    """One of `SCALES`, or a range of whole numbers such as `0-10` or `-3..3`."""
    if found := re.fullmatch(r"(-?\d{1,6})\s*(?:-|–|\.\.)\s*(-?\d{1,6})", name.strip()):
        low, high = int(found[1]), int(found[2])
        if not 0 < high - low <= MAX_STEPS:
            raise UserError(f"The scale {name} must rise by 1 to {MAX_STEPS}. Give it as LOW-HIGH.")
        name = f"{low}..{high}" if low < 0 else f"{low}-{high}"
        return SCALES.get(name) or Scale(name, low, high, {low: "worst", high: "best"})
    if name.casefold() not in SCALES:
        raise UserError(
            f"There is no scale {name!r}. Choose from {', '.join(SCALES)}, or a range such as 0-10."
        )
    return SCALES[name.casefold()]
