"""How much more it would take to settle a check that was inconclusive."""

import math
from dataclasses import dataclass

from scipy.special import ndtri

from witbench.harness.gate.looks import MAX_EPOCHS
from witbench.harness.gate.profiles import Profile
from witbench.harness.gate.verdicts import COLLAPSE_SHARE, Finding, at_stake

POWER = 0.8


@dataclass(frozen=True)
class Need:
    """The further samples that would settle the test of one metric."""

    metric: str
    more_samples: int
    """The total for both runs, from more epochs where those help, and else from more items."""
    items: int
    """How many items it would take in all, at the present epochs."""
    epochs: int | None
    """How many epochs it would take on the present items, or None if only more items help."""
    assumed: bool
    """Whether all variance was taken for sampling noise, as it must be with only one epoch."""


def need(finding: Finding, baseline: Profile, candidate: Profile, alpha: float) -> Need:
    """Plan for a verdict four times in five, if the true loss is the one that was seen."""
    slack, z_power = finding.margin - finding.loss, float(ndtri(POWER))
    share = COLLAPSE_SHARE if finding.collapse else 1 - COLLAPSE_SHARE
    # These are the largest standard errors at which the check would pass, and would fail.
    to_pass = slack / (float(ndtri(1 - alpha)) + z_power)
    to_fail = finding.loss / (float(ndtri(1 - alpha * share)) + z_power)
    wanted = max(to_pass, to_fail) ** 2
    present, sides = len(baseline.positions), (baseline, candidate)
    # However little they differ, a verdict takes some items.
    if to_pass > to_fail:
        unseen = min(0.99, slack / max(at_stake(finding.metric, finding.baseline), slack))
        fewest = math.log(alpha) / math.log(1 - unseen)
    else:
        fewest = -math.log2(alpha * share)
    items = math.ceil(max(present * finding.error**2 / wanted, fewest, 1.1 * present))
    epochs = _epochs(finding, sides, wanted) if present >= fewest else None
    if epochs:
        more = sum(present * max(0, epochs - side.epochs) for side in sides if side.sampled)
    else:
        more = sum((items - present) * side.epochs for side in sides)
    assumed = any(side.figures[finding.metric].noise is None for side in sides)
    return Need(finding.metric, more, items, epochs, assumed and bool(epochs))


def _epochs(finding: Finding, sides: tuple[Profile, Profile], wanted: float) -> int | None:
    """Find the epochs that reach the wanted variance. They shrink only its sampling noise."""
    variance = finding.error**2
    chance = [
        (variance if noise is None else noise / side.epochs, side.epochs)
        for side in sides
        if (noise := side.figures[finding.metric].noise) != 0
    ]
    if not (total := sum(part for part, _ in chance)):
        return None
    # Two runs with one seed share their noise, so the parts can add up to more than the whole.
    scale = min(1.0, variance / total)
    for epochs in range(min(done for _, done in chance) + 1, MAX_EPOCHS + 1):
        removed = sum(scale * part * (1 - done / max(done, epochs)) for part, done in chance)
        if variance - removed <= wanted:
            return epochs
    return None
