"""Whether a candidate is worse than its baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from scipy.special import stdtrit

from witbench.harness.errors import UserError
from witbench.harness.gate.looks import ONLY_LOOK, Look
from witbench.harness.gate.profiles import Profile, shared_figures
from witbench.harness.measures import direction, known_measures
from witbench.harness.runs.systems import is_served
from witbench.harness.statistics import counted_items, holm, paired

Verdict = Literal["pass", "regression", "inconclusive"]

ALPHA = 0.025
COLLAPSE_SHARE = 0.2
"""The part of alpha that the collapse tests get. A collapse is large, and so needs little."""
_EARLY_DOUBT = 1.645
"""The standard errors by which a loss must exceed its margin at an early look. A smaller loss may
be significant there, and yet be put up with once more samples have bounded it."""


@dataclass(frozen=True)
class Finding:
    """The test of one metric, between a baseline and a candidate."""

    metric: str
    collapse: str | None
    """The kind of bad output that it watches for, unless it is one of the chosen metrics."""
    baseline: float
    candidate: float
    loss: float
    """The loss in points, positive when the candidate is worse, whichever way the metric runs."""
    error: float
    worst: float
    """The largest loss that is not ruled out."""
    margin: float
    p: float
    """The one-sided p-value, corrected for the whole family of tests and for the looks."""
    verdict: Verdict = "inconclusive"


def judge(
    baseline: Profile,
    candidate: Profile,
    margins: Mapping[str, float],
    alpha: float = ALPHA,
    graded: Finding | None = None,
    look: Look = ONLY_LOOK,
) -> list[Finding]:
    """Test the metrics that `margins` names, and watch the others for a collapse.

    Failing takes any one test, so those are corrected. Passing takes all, so those need not be.
    `graded` is the test of a grader's votes, which takes the place of the task's ranking.
    """
    shared = shared_figures(baseline, candidate)
    if "repeated" in shared:
        shared = [name for name in shared if name != "repeated_exactly"]
    for name in margins:
        _require(name, baseline, candidate)
    level, doubt = alpha / look.passing_looks, _EARLY_DOUBT * look.is_early
    chosen = [_finding(baseline, candidate, n, margin, level) for n, margin in margins.items()]
    chosen = [graded, *chosen] if graded else chosen
    ranking = graded.metric if graded else baseline.benchmark.ranking
    watched = [
        replace(
            _finding(baseline, candidate, m.name, m.collapse_margin, level),
            collapse=m.collapse or "poorer",
        )
        for m in known_measures().values()
        if m.name in shared and m.name not in margins and (m.collapse or m.name == ranking)
    ]
    # A system that has turned funny may well lose form, which rewards the obvious.
    if any(f.metric == ranking and f.loss - doubt * f.error < -f.margin for f in chosen + watched):
        watched = [each for each in watched if each.collapse != "malformed"]
    chosen = _corrected(chosen, (1 - COLLAPSE_SHARE) / look.looks)
    watched = _corrected(watched, COLLAPSE_SHARE / look.looks)
    findings = [_decided(each, alpha, doubt) for each in chosen + watched]
    if baseline.repeats(candidate):
        return [replace(each, worst=each.loss, verdict="pass") for each in findings]
    return findings


def settles(
    look: Look, baseline: Profile, candidate: Profile, margins: Mapping[str, float], alpha: float
) -> bool:
    """Tell whether a check stops at this look, with the verdict that `judge` gives there."""
    if look.is_partial:
        # Only whole epochs show that the outputs are the same, and such a run must never fail.
        is_rerun = baseline.fingerprint == candidate.fingerprint and not is_served(candidate.system)
        # A figure can be undefined on a sample of the items, such as one for items with a pun word.
        if is_rerun or margins.keys() - shared_figures(baseline, candidate):
            return False
    verdict = overall(judge(baseline, candidate, margins, alpha, look=look))
    if verdict == "pass":
        return not look.is_early or (not look.is_partial and baseline.repeats(candidate))
    return verdict == "regression"


def overall(findings: Sequence[Finding]) -> Verdict:
    verdicts = {finding.verdict for finding in findings}
    if "regression" in verdicts:
        return "regression"
    return "inconclusive" if "inconclusive" in verdicts else "pass"


def at_stake(metric: str, baseline: float) -> float:
    """Give the most points that a candidate can lose against this baseline value."""
    return baseline if direction(metric) > 0 else 100 - baseline


def _require(metric: str, baseline: Profile, candidate: Profile) -> None:
    for side, profile in (("baseline", baseline), ("candidate", candidate)):
        if metric not in profile.figures:
            raise UserError(
                f"The {side} has no `{metric}`. Score it with `inspect score`, or give --metric "
                f"one of: {', '.join(profile.figures)}."
            )


def _finding(
    baseline: Profile, candidate: Profile, metric: str, margin: float, alpha: float
) -> Finding:
    before, after = baseline.figures[metric], candidate.figures[metric]
    found = paired(before.measure, before.by_item, after.by_item)
    items = max(1, counted_items(before.by_item, after.by_item))
    loss = direction(metric) * found.value
    # A few items can agree by luck, and leave the bootstrap no spread. This much could have been
    # lost on a share of the items so small that none of them was drawn.
    unseen = at_stake(metric, before.value) * (1 - alpha ** (1 / items))
    half_width = max(unseen, float(stdtrit(max(1, items - 1), 1 - alpha)) * found.error)
    p = found.p / 2 if loss > 0 else 1 - found.p / 2
    return Finding(
        metric, None, before.value, after.value, loss, found.error, loss + half_width, margin, p
    )


def _corrected(findings: Sequence[Finding], share_of_alpha: float) -> list[Finding]:
    ps = holm([finding.p for finding in findings])
    return [replace(f, p=min(1.0, p / share_of_alpha)) for f, p in zip(findings, ps, strict=True)]


def _decided(finding: Finding, alpha: float, doubt: float) -> Finding:
    """Give the verdict. A collapse need not be ruled out, or sound changes would rarely pass."""
    if (finding.loss if finding.collapse else finding.worst) <= finding.margin:
        return replace(finding, verdict="pass")
    is_large = not doubt or finding.loss - doubt * finding.error > finding.margin
    fails = finding.p <= alpha and is_large
    return replace(finding, verdict="regression" if fails else "inconclusive")
