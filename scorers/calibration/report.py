"""A calibration as Markdown, CSV and JSON."""

import json
from dataclasses import asdict, astuple, dataclass
from typing import Any

from witbench.harness.boards.rendering import markdown_table, with_interval
from witbench.harness.statistics import Estimate
from witbench.harness.tables.result_files import csv_table
from witbench.harness.text import printable
from witbench.scorers.calibration.by_system import SystemAgreement

ONE_RATER = "one rater"


@dataclass(frozen=True)
class Row:
    """Of one measure."""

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
    scorers: dict[str, Row]
    skipped: dict[str, str]
    """By scorer, why it did not apply."""
    notes: list[str]
    people_by_system: dict[str, float]
    """The mean rating of each system, if the ratings name enough of them."""

    def as_markdown(self) -> str:
        about = [["ratings", "question", "texts", "number of ratings"]]
        about.append([self.data, self.question, f"{self.texts:,}", f"{self.ratings:,}"])
        blocks = [f"# Scorers of {self.task} against people", markdown_table(about)]
        blocks += [*self._against_people(), *self.notes, *self._by_system()]
        blocks += self._against_controls()
        if self.skipped:
            reasons = [["scorer", "why"], *map(list, self.skipped.items())]
            blocks += ["## Not run", markdown_table(reasons)]
        signatures = dict.fromkeys([self.signature, *(r.signature for r in self.scorers.values())])
        blocks += ["## Signatures", "\n".join(f"- {each}" for each in signatures)]
        return printable("\n\n".join(blocks)) + "\n"

    def _against_people(self) -> list[str]:
        grid = [["measure", "with the mean rating", "with the other raters"]]
        if self.one_rater:
            grid.append([ONE_RATER, "", _correlation(self.one_rater)])
        found = {name: r.with_the_mean for name, r in self.scorers.items() if r.with_the_mean}
        for name, figure in sorted(found.items(), key=lambda pair: -pair[1].value):
            rest = self.scorers[name].with_the_rest
            grid.append([self._marked(name), _correlation(figure), _correlation(rest)])
        key = "Spearman's correlations, with their 95% intervals. ↓ marks a measure of faults. "
        key += (
            "The last column leaves out each rating in turn, so a measure meets the same test as "
            "one rater."
            if self.one_rater
            else "No rater can be set beside them: that takes texts with two ratings or more."
        )
        constant = ", ".join(name for name in self.scorers if name not in found)
        flat = [f"No correlation, since it or the ratings do not vary: {constant}."]
        return [markdown_table(grid), key, *flat * bool(constant)]

    def _by_system(self) -> list[str]:
        found = {name: row.by_system for name, row in self.scorers.items() if row.by_system}
        if not found:
            return []
        grid = [["measure", "with people", "resolution", "pairs at that gap"]]
        for name, own in sorted(found.items(), key=lambda pair: -pair[1].spearman.value):
            gap = "none" if own.resolution is None else f"{own.resolution:.1f}"
            grid.append([self._marked(name), _correlation(own.spearman), gap, str(own.pairs)])
        key = (
            f"Spearman's correlation over {len(self.people_by_system)} systems, of each one's "
            "figure with its mean rating. The resolution is the least gap between two figures at "
            "which the measure orders the systems as people do nine times in ten."
        )
        shown = [name for name in found if self.scorers[name].scorer == name]
        systems = [["system", "people", *shown]] + [
            [system, f"{rating:.2f}", *(f"{found[name].figures[system]:.1f}" for name in shown)]
            for system, rating in sorted(self.people_by_system.items(), key=lambda pair: -pair[1])
        ]
        return ["## By system", markdown_table(grid), key, markdown_table(systems)]

    def _against_controls(self) -> list[str]:
        controls = list(dict.fromkeys(c for row in self.scorers.values() for c in row.controls))
        grid = [["measure", "rated texts", *controls]]
        for name, row in self.scorers.items():
            figures = [row.figure, *row.controls.values()]
            grid.append([self._marked(name), *(with_interval(f) if f else "" for f in figures)])
        key = "Figures run from 0 to 100."
        if controls:
            key += f" The controls answer {self.control_items:,} of the items."
        return ["## Against the controls" if controls else "## Figures", markdown_table(grid), key]

    def _marked(self, name: str) -> str:
        return name + " ↓" * self.scorers[name].lower_is_better

    def as_csv(self) -> str:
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
        return csv_table(
            ["data", "task", "measure", "figure", "value", "low", "high", "signature"],
            (
                [self.data, self.task, name, kind, *astuple(figure), signature]
                for name, kind, figure, signature in lines
                if figure
            ),
        )

    def as_json(self) -> str:
        content: dict[str, Any] = {"format_version": 1, **asdict(self)}
        for row in content["scorers"].values():
            found = row.pop("with_the_mean") or {}
            row |= {"spearman": found.get("value")} | {k: found.get(k) for k in ("low", "high")}
        return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def _correlation(figure: Estimate | None) -> str:
    """A dash between the ends would read as a minus."""
    return "{:.3f} ({:.3f} to {:.3f})".format(*astuple(figure)) if figure else ""
