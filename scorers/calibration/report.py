"""What a calibration found, and the tables that show it."""

from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass

import pandas as pd

from witbench.harness.arena.findings import ArenaReport
from witbench.harness.arena.grader import ARENA
from witbench.harness.arena.rendering import arena_blocks
from witbench.harness.statistics import Estimate
from witbench.harness.tables.writing import Block, Heading, Report, table, with_interval
from witbench.scorers.calibration.by_system import SystemAgreement

ONE_RATER = "one rater"


@dataclass(frozen=True)
class MeasureAgreement:
    """How one measure agrees with people, and what it makes of the controls."""

    scorer: str
    signature: str
    lower_is_better: bool
    figure: Estimate
    """Over the rated texts."""
    with_the_mean: Estimate | None
    with_the_rest: Estimate | None
    controls: dict[str, Estimate | None]
    by_system: SystemAgreement | None


@dataclass(frozen=True)
class Calibration:
    data: str
    task: str
    question: str
    texts: int
    ratings: int
    control_items: int
    signature: str
    one_rater: Estimate | None
    scorers: dict[str, MeasureAgreement]
    skipped: dict[str, str]
    """By scorer, why it did not apply."""
    notes: list[str]
    people_by_system: dict[str, float]
    """The mean rating of each system, if the ratings name enough of them."""
    arena: ArenaReport | None = None
    arena_by_system: SystemAgreement | None = None

    def report(self) -> Report:
        about = {"ratings": self.data, "question": self.question, "texts": f"{self.texts:,}"}
        blocks: list[Block] = [table([about | {"number of ratings": f"{self.ratings:,}"}])]
        blocks += [*self._against_people(), *self.notes, *self._by_system()]
        if self.arena:
            blocks += [Heading("The arena"), *arena_blocks(self.arena, head_to_head=False)]
        blocks += self._against_controls()
        if self.skipped:
            blocks += [Heading("Not run"), table(self.skipped.items(), ["scorer", "why"])]
        signatures = dict.fromkeys([self.signature, *(r.signature for r in self.scorers.values())])
        blocks += [
            Heading("Signatures"),
            [*signatures, *([self.arena.signature] if self.arena else [])],
        ]
        content = asdict(self)
        for row in content["scorers"].values():
            found = row.pop("with_the_mean") or {}
            row |= {"spearman": found.get("value")} | {k: found.get(k) for k in ("low", "high")}
        return Report(f"Scorers of {self.task} against people", blocks, content)

    def _against_people(self) -> Iterator[Block]:
        rows = [[ONE_RATER, "", _correlation(self.one_rater)]] if self.one_rater else []
        found = {name: r.with_the_mean for name, r in self.scorers.items() if r.with_the_mean}
        for name, figure in sorted(found.items(), key=lambda pair: -pair[1].value):
            rest = self.scorers[name].with_the_rest
            rows.append([self._marked(name), _correlation(figure), _correlation(rest)])
        yield table(rows, ["measure", "with the mean rating", "with the other raters"])
        yield "Spearman's correlations, with their 95% intervals. ↓ marks a measure of faults. " + (
            "The last column leaves out each rating in turn, so a measure meets the same test as "
            "one rater."
            if self.one_rater
            else "No rater can be set beside them: that takes texts with two ratings or more."
        )
        if constant := ", ".join(name for name in self.scorers if name not in found):
            yield f"No correlation, since it or the ratings do not vary: {constant}."

    def _by_system(self) -> Iterator[Block]:
        found = {name: row.by_system for name, row in self.scorers.items() if row.by_system}
        found |= {ARENA: self.arena_by_system} if self.arena_by_system else {}
        if not found:
            return
        rows = []
        for name, own in sorted(found.items(), key=lambda pair: -pair[1].spearman.value):
            gap = "none" if own.resolution is None else f"{own.resolution:.1f}"
            rows.append([self._marked(name), _correlation(own.spearman), gap, own.pairs])
        yield Heading("By system")
        yield table(rows, ["measure", "with people", "resolution", "pairs at that gap"])
        yield (
            f"Spearman's correlation over {len(self.people_by_system)} systems, of each one's "
            "figure with its mean rating. The resolution is the least gap between two figures at "
            "which the measure orders the systems as people do nine times in ten."
        )
        headlines = {ARENA, *(row.scorer for row in self.scorers.values())}
        shown = {name: own.figures for name, own in found.items() if name in headlines}
        people = pd.Series(self.people_by_system).sort_values(ascending=False, kind="stable")
        figures = pd.DataFrame(shown, index=people.index).map("{:.1f}".format)
        yield people.to_frame("people").join(figures).reset_index(names="system")

    def _against_controls(self) -> Iterator[Block]:
        controls = list(dict.fromkeys(c for row in self.scorers.values() for c in row.controls))
        rows = (
            [self._marked(name), *map(with_interval, [row.figure, *row.controls.values()])]
            for name, row in self.scorers.items()
        )
        yield Heading("Against the controls" if controls else "Figures")
        yield table(rows, ["measure", "rated texts", *controls])
        answered = f" The controls answer {self.control_items:,} of the items."
        yield "Figures run from 0 to 100." + answered * bool(controls)

    def _marked(self, name: str) -> str:
        return name + " ↓" * (name != ARENA and self.scorers[name].lower_is_better)

    def figures(self) -> pd.DataFrame:
        """A line a figure, so that each has its signature beside it."""
        lines = [(ONE_RATER, "spearman with the other raters", self.one_rater, self.signature)]
        for name, row in self.scorers.items():
            figures = {
                "spearman with the mean rating": row.with_the_mean,
                "spearman with the other raters": row.with_the_rest,
                "spearman by system": row.by_system.spearman if row.by_system else None,
                "rated texts": row.figure,
                **{f"control/{control}": figure for control, figure in row.controls.items()},
            }
            signature = f"{self.signature} {row.signature}"
            lines += [(name, kind, figure, signature) for kind, figure in figures.items()]
        if self.arena and self.arena_by_system:
            signature = f"{self.signature} {self.arena.signature}"
            lines.append((ARENA, "spearman by system", self.arena_by_system.spearman, signature))
        rows = ([self.data, self.task, m, kind, *astuple(f), s] for m, kind, f, s in lines if f)
        return table(
            rows, ["data", "task", "measure", "figure", "value", "low", "high", "signature"]
        )


def _correlation(figure: Estimate | None) -> str:
    """A dash between the ends would read as a minus."""
    return with_interval(figure, 3, " to ")
