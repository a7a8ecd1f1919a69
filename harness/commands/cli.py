"""The `witbench` command."""

import logging
import sys
import traceback

from cyclopts import App, CycloptsError

from witbench.harness.errors import UserError
from witbench.harness.models.process import tune_process
from witbench.harness.terminal import tell

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141

# By name, so that `--help` and the quick commands import neither Inspect nor torch.
_COMMANDS = {
    "run": ("harness.commands.boards:run", "Run what is missing of a suite; write its board."),
    "leaderboard": ("harness.commands.boards:leaderboard", "Write boards from Inspect logs."),
    "compare": ("harness.commands.compare:compare", "Test the differences between two runs."),
    "check": (
        "harness.commands.check:check",
        "Test a candidate against a baseline. Exit 0 pass, 1 regression, 2 error, 3 inconclusive.",
    ),
    "baseline": ("harness.commands.check:baseline", "Save a run as a small file to check against."),
    "sweep": ("harness.commands.sweep:sweep", "Score every checkpoint of a training run."),
    "ratings": ("harness.commands.ratings:app", "Collect, import and analyse people's ratings."),
    "calibrate": ("scorers.calibration.command:calibrate", "Measure scorers against people."),
    "train": ("finetune.command:train", "Train a checkpoint from a recipe."),
    "rankers": ("finetune.rankers.comparison:rankers", "Compare rankers on held-out jokes."),
    "identifiers": ("finetune.identifiers.comparison:identifiers", "Compare joke identifiers."),
    "generate": ("harness.commands.generate:generate", "Try a system by hand."),
    "data": ("harness.commands.data:app", "List, fetch and curate corpora; give jokes topics."),
    "export": ("harness.commands.export:app", "Write a run as a JOKER submission."),
}

app = App(name="witbench", help="Compare humour-generation systems.")
for _name, (_target, _help) in _COMMANDS.items():
    app.command(f"witbench.{_target}", name=_name, help=_help)


def main(arguments: list[str] | None = None) -> int:
    if arguments is None:
        _hush_the_trace_log()
        tune_process()
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False)
        return int(command(*bound.args, **bound.kwargs) or 0)
    except CycloptsError:
        return BAD_INPUT
    except UserError as error:
        tell(f"Error: {error}")
        return BAD_INPUT
    except BrokenPipeError:
        # Not 0, which would turn a regression into a pass.
        sys.stdout = None
        return PIPE_CLOSED
    except OSError as error:
        tell(f"Error: {error}. Check the path, its permissions and the free space.")
        return BAD_INPUT
    except KeyboardInterrupt:
        tell("Interrupted. What was stored is kept, and the same command goes on from there.")
        return INTERRUPTED
    except Exception:
        # Python's own status for a crash is 1, which `check` keeps for a regression.
        traceback.print_exc()
        return BAD_INPUT


def _hush_the_trace_log() -> None:
    """On a full disk, Inspect's trace log would give a traceback for each line, and one at exit."""
    logging.raiseExceptions = False
    report = sys.unraisablehook
    sys.unraisablehook = lambda lost: None if isinstance(lost.exc_value, OSError) else report(lost)
