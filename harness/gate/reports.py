"""What the reports of `check`, `compare` and `sweep` share."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.gate.profiles import Profile
from witbench.harness.measures import direction
from witbench.harness.runs.decoding import differences

_HELD_OUT = "Use held-out items, such as those of `-T split=test`."


def summary_path(path: Path, inputs: Sequence[str]) -> Path:
    found = workspace.user_path(path)
    is_data = found in map(workspace.user_path, inputs) or found.suffix in (".eval", ".json")
    if is_data or (found.exists() and not found.is_file()):
        raise UserError(f"A summary cannot be written to {found}. Give --summary a Markdown file.")
    return found


def describe(profile: Profile) -> str:
    drawn = f"{profile.samples:,} samples" + f" in {profile.epochs} epochs" * (profile.epochs > 1)
    return f"{profile.system}; {drawn}" + ", deterministic" * (not profile.sampled)


def about(profile: Profile) -> dict[str, Any]:
    names = ("system", "fingerprint", "samples", "epochs", "sampled")
    return {name: getattr(profile, name) for name in names}


def caveats(profiles: Sequence[Profile]) -> Iterator[str]:
    """Say what besides the models moves the figures. The baseline is the first of `profiles`."""
    if changed := differences(profiles[0].decoding, profiles[-1].decoding):
        yield f"The decoding differs too: {changed}. To test the model alone, match it with --set."
    for each in profiles:
        for name in each.optimised_against:
            yield f"{each.system} was optimised against {name}, so those figures flatter it."
        if each.leak:
            yield f"{each.system} was {each.leak}, which flatters it. {_HELD_OUT}"
        if each.is_cut:
            yield (
                f"The repeats of {each.system} were found among more items than these, which "
                "favours the other run."
            )


def refuse_leak(candidate: Profile) -> None:
    """Refuse a candidate that could pass by reciting its training data."""
    if candidate.leak:
        raise UserError(f"{candidate.system} was {candidate.leak}, so it cannot pass. {_HELD_OUT}")


def labelled(metric: str) -> str:
    return metric + " ↓" * (direction(metric) < 0)


def signed(points: float) -> str:
    return f"{points:+z.1f}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
