"""The two sides of a check, at one look after another."""

from collections.abc import Generator, Sequence
from contextlib import ExitStack

from witbench.harness.gate.growing import GrowingRun
from witbench.harness.gate.looks import MAX_SAMPLES, ONLY_LOOK, SAMPLES, Look, plan_looks
from witbench.harness.gate.options import Generation
from witbench.harness.gate.sides import Side, Source, find_sides, on_same_items, side_of, whole_side
from witbench.harness.runs.systems import provider_of

_IN_MEMORY = ("local", "hf", "vllm", "sglang")
"""The providers that load weights on this machine."""


def look_at(
    sources: Sequence[Source], options: Generation, *, once: bool = False
) -> Generator[tuple[Look, Side, Side]]:
    """Give the baseline and the candidate at each look, generating no further than that look."""
    found = find_sides(sources, options)
    grows = not (once or options.epochs)
    sides = [
        each
        if grows and isinstance(each, GrowingRun) and each.samples
        else whole_side(each, options.epochs, SAMPLES)
        for each in found
    ]
    growing = [each for each in sides if isinstance(each, GrowingRun)]
    with ExitStack() as exits:
        for each in growing:
            exits.enter_context(each)
        if _compete_for_memory(growing):
            sides[0] = whole_side(sides[0], None, MAX_SAMPLES)
        stored = [e.profile.samples for e in sides if isinstance(e, Side) and e.profile.sampled]
        looks = plan_looks(growing[0].items, *stored) if growing else [ONLY_LOOK]
        for look in looks:
            now = [
                each if isinstance(each, Side) else side_of(each.up_to(look.items, look.epochs))
                for each in sides
            ]
            baseline, candidate = on_same_items(now)
            yield look, baseline, candidate
            if look.epochs > 1:
                # A model whose epochs were all alike does not sample after all.
                sides = [s if n.profile.sampled else n for s, n in zip(sides, now, strict=True)]


def _compete_for_memory(runs: Sequence[GrowingRun]) -> bool:
    """Tell whether two models could take turns only by being loaded again for each look."""
    loaded = [run for run in runs if provider_of(run.system.model) in _IN_MEMORY]
    return len(loaded) == 2 and not all(run.stay_loaded() for run in loaded)
