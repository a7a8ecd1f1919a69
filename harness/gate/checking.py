"""The report of a check."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from witbench.harness.arena.grader import ARENA
from witbench.harness.arena.rendering import arena_blocks
from witbench.harness.gate.graded import Graded, more_matches
from witbench.harness.gate.looks import ONLY_LOOK, Look
from witbench.harness.gate.planning import Need, need
from witbench.harness.gate.profiles import Profile
from witbench.harness.gate.reports import (
    about,
    caveats,
    describe,
    labelled,
    p_value,
    signed,
)
from witbench.harness.gate.verdicts import Finding, at_stake, judge, overall
from witbench.harness.measures import direction, known_measures
from witbench.harness.runs.upgrades import FORMER_RANKING
from witbench.harness.tables.writing import Report, table

_SAME = "The two runs have the very same outputs, in the epochs that both have."


def check_report(
    baseline: Profile,
    candidate: Profile,
    margins: Mapping[str, float],
    alpha: float,
    graded: Graded | None = None,
    look: Look = ONLY_LOOK,
) -> Report:
    findings = judge(baseline, candidate, margins, alpha, graded.finding if graded else None, look)
    verdict = overall(findings)
    deciding = [
        f for f in findings if f.verdict == verdict and (verdict != "pass" or not f.collapse)
    ]
    unsettled = {f.metric: f for f in deciding if verdict == "inconclusive"}
    of_arena = [more_matches(graded, alpha)] if graded and unsettled.pop(ARENA, None) else []
    needs = [need(f, baseline, candidate, alpha) for f in unsettled.values()]
    needed = max(needs, key=lambda each: (each.epochs is None, each.more_samples), default=None)
    notes = [*_notes(findings, baseline, candidate), *caveats([baseline, candidate])]
    notes += [*of_arena, *graded.notes] if graded else []
    notes += [_stopped(look, verdict)] * (look.looks > 1)
    return Report(
        f"{verdict.capitalize()}: {baseline.items}",
        [
            f"Baseline: {describe(baseline)}",
            f"Candidate: {describe(candidate)}",
            table(map(_cells, findings)),
            _SAME if baseline.repeats(candidate) else " ".join(map(_reason, deciding)),
            *([_advice(needed, baseline, candidate)] if needed else []),
            *notes,
            *(arena_blocks(graded.report, head_to_head=False) if graded else []),
            f"↓ marks where lower is better. Tests are one-sided, at a family-wise α of {alpha:g}.",
        ],
        {
            "verdict": verdict,
            "signature": baseline.signature,
            "alpha": alpha,
            "look": look.number,
            "looks": look.looks,
            "baseline": about(baseline),
            "candidate": about(candidate),
            "findings": [asdict(finding) for finding in findings],
            "need": asdict(needed) if needed else None,
            "notes": notes,
            "arena": asdict(graded.report) if graded else None,
        },
    )


def _cells(f: Finding) -> dict[str, str]:
    return {
        "metric": labelled(f.metric),
        "watches for": f"{f.collapse} output" if f.collapse else "any loss",
        "baseline": f"{f.baseline:.1f}",
        "candidate": f"{f.candidate:.1f}",
        "change": signed(f.candidate - f.baseline),
        "at worst": "" if f.collapse else signed(-direction(f.metric) * f.worst),
        "margin": f"{f.margin:g}",
        "p": p_value(f.p),
        "verdict": f.verdict,
    }


def _reason(finding: Finding) -> str:
    name, margin = finding.metric, f"{finding.margin:g}"
    if finding.verdict == "pass":
        return f"A loss of more than {margin} in {name} is ruled out."
    moved = f"{name} went from {finding.baseline:.1f} to {finding.candidate:.1f}"
    if finding.verdict == "regression":
        return f"{moved}, a significant loss."
    return f"{moved}: no loss is shown, but one of more than {margin} is not ruled out."


def _stopped(look: Look, verdict: str) -> str:
    items = f", on a sample of {look.items:,} items" * look.is_partial
    bias = " Stopping early tends to overstate a loss." * (look.is_early and verdict != "pass")
    return f"It stopped at look {look.number} of {look.looks}{items}; α covers them all.{bias}"


def _advice(needed: Need, baseline: Profile, candidate: Profile) -> str:
    start = f"It needs about {needed.more_samples:,} more samples"
    items = f"{needed.items:,} items in place of {len(baseline.positions):,}"
    if needed.epochs is None:
        fixed = not (baseline.sampled or candidate.sampled)
        cause = "neither system samples" if fixed else "epochs leave the spread between items"
        return f"{start}: {items}. Only more items help, since {cause}. Or widen --margin."
    sides = {"the baseline": baseline, "the candidate": candidate}
    short = [name for name, side in sides.items() if side.sampled and side.epochs < needed.epochs]
    doubt = " Judged from one epoch, that is the least it may take." * needed.assumed
    return (
        f"{start}: run {' and '.join(short)} with --epochs {needed.epochs}, or use {items}.{doubt}"
    )


def _notes(findings: Sequence[Finding], baseline: Profile, candidate: Profile) -> Iterator[str]:
    if any(f.metric == "failed" and f.verdict != "pass" for f in findings):
        yield "A failed output also counts against every check that is a part of wit."
    shared = baseline.figures.keys() & candidate.figures.keys()
    shown = {baseline.figures[name].measure.collapse for name in shared}
    if unseen := sorted({m.collapse for m in known_measures().values() if m.collapse} - shown):
        yield f"The runs share no scorer that shows {' or '.join(unseen)} output."
    if baseline.benchmark.ranking == FORMER_RANKING:
        yield "The baseline has no `wit`, so only form is checked. Save it again from its log."
    for f in findings:
        if not f.collapse and at_stake(f.metric, f.baseline) <= f.margin:
            yield f"The baseline has less of {f.metric} to lose than the margin. Narrow --margin."
