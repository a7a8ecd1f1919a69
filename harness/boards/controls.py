"""What a board's controls say: of its figures, of themselves, and of its systems."""

from collections.abc import Mapping

from witbench.harness.measures import Measure

REFERENCE = "control/reference"
_CUT_FROM_REFERENCE = "control/truncated"

ANSWER_OF_CONTROL = {
    REFERENCE: "the data's own answer",
    "control/shuffled": "another item's answer",
    "control/echo": "the prompt given back",
    _CUT_FROM_REFERENCE: "the first half of the reference",
    "control/constant": "the same line every time",
    "control/template": "a stock line filled with words of the prompt",
    "control/literal": "a plain answer with no joke",
}


def spoiled_controls(measure: Measure | None, rows: Mapping[str, object]) -> list[str]:
    """Name the rows that a sound figure must put below the references."""
    exempt = {REFERENCE, _CUT_FROM_REFERENCE} if measure and measure.uses_reference else {REFERENCE}
    return [name for name in rows if name.startswith("control/") and name not in exempt]


def why_it_fails(measure: Measure, figures: Mapping[str, float]) -> str:
    """Say how a figure fails its controls, or nothing if it does not. `figures` is by row."""
    if measure.caveat:
        return f"`{measure.name}` {measure.caveat}."
    # A check or a count of faults looks for one thing, and most controls are free of it.
    if measure.is_check or measure.lower_is_better or REFERENCE not in figures:
        return ""
    level = [c for c in spoiled_controls(measure, figures) if figures[c] >= figures[REFERENCE]]
    if not level:
        return ""
    best = max(level, key=figures.__getitem__)
    return (
        f"`{measure.name}` fails its controls: {best} has {figures[best]:.1f}, and the references "
        f"{figures[REFERENCE]:.1f}."
    )
