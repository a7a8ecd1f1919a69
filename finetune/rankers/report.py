"""The table of `witbench rankers`, as Markdown, CSV and JSON."""

import json
from dataclasses import asdict, astuple, dataclass

from witbench.harness.boards.rendering import markdown_table, with_interval
from witbench.harness.statistics import Estimate
from witbench.harness.tables.result_files import csv_table

FIGURES = ("overall", "relevance", "humanity", "funny_human")
REPORTED_SOURCE = "FunLMs, Table 4: RankGen-XL on CleanComedy, with Mistral 7B's negatives"
REPORTED = {
    "inbook+generative": (99.27, 98.71, 77.61, 89.40),
    "inbook": (98.48, 98.83, 43.45, 47.20),
    "generative": (78.58, 58.45, 86.33, 92.04),
    "reward": (87.93, 80.05, 72.23, 79.00),
    "none": (88.16, 84.37, 63.53, 62.39),
    "pretrained": (90.73, 90.49, 53.25, 33.37),
}


@dataclass(frozen=True)
class Row:
    encoder: str
    weights: str
    loss: str | None
    """None for an encoder that the `rankgen` recipe did not train."""
    trained_on_items: int
    figures: dict[str, Estimate]


@dataclass(frozen=True)
class Table:
    data: str
    n: int
    negatives: str
    blank_negatives: int
    signature: str
    rows: list[Row]

    def as_markdown(self) -> str:
        measured = [
            [
                row.encoder,
                row.loss or "–",
                *(with_interval(row.figures[f]) for f in FIGURES),
                f"{self.n:,}",
            ]
            for row in self.rows
        ]
        reported = [[loss, *(f"{v:.2f}" for v in values)] for loss, values in REPORTED.items()]
        weights = [f"{row.encoder}: {row.weights}" for row in self.rows]
        blocks = [
            f"# Rankers on {self.data}, {self.n:,} jokes",
            markdown_table([["encoder", "loss", *FIGURES, "n"], *measured]),
            *self._notes(),
            "## Reported by the paper, not measured here",
            f"{REPORTED_SOURCE}. The figures above are for other encoders, jokes or negatives.",
            markdown_table([["loss", *FIGURES], *reported]),
            "## Signatures",
            "\n".join(f"- {line}" for line in (self.signature, *weights)),
        ]
        return "\n\n".join(blocks) + "\n"

    def as_csv(self) -> str:
        """A line a measured figure, so that each has its signature beside it."""
        about = ["data", "negatives", "encoder", "loss", "n", "trained_on_items"]
        return csv_table(
            [*about, "metric", "value", "low", "high", "signature"],
            (
                [
                    *self._about(row),
                    name,
                    *astuple(figure),
                    f"{self.signature} encoder:{row.weights}",
                ]
                for row in self.rows
                for name, figure in row.figures.items()
            ),
        )

    def _about(self, row: Row) -> list[str | float]:
        return [
            self.data,
            self.negatives,
            row.encoder,
            row.loss or "",
            self.n,
            row.trained_on_items,
        ]

    def as_json(self) -> str:
        rows = {loss: dict(zip(FIGURES, values, strict=True)) for loss, values in REPORTED.items()}
        reported = {"source": REPORTED_SOURCE, "rows": rows}
        content = {"format_version": 1, **asdict(self), "reported": reported}
        return json.dumps(content, indent=1, ensure_ascii=False) + "\n"

    def _notes(self) -> list[str]:
        blank = f"; {self.blank_negatives:,} of them are blank" if self.blank_negatives else ""
        return [
            "Figures run from 0 to 100, with their 95% intervals. Higher means that the encoder "
            "more often prefers the data's punchline. As in the paper, a tie is a win for it.",
            f"The unfunny punchlines are by {self.negatives}{blank}.",
            *(
                f"Not held out: {row.encoder} was trained on {row.trained_on_items:,} of these."
                for row in self.rows
                if row.trained_on_items
            ),
        ]
