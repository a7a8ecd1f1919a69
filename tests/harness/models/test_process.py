import sys

import pytest
import transformers
from inspect_ai.model import get_model

from witbench.harness.commands import cli
from witbench.harness.models import process
from witbench.systems.local import provider


@pytest.mark.parametrize(
    ("program", "is_command"),
    [
        ("/env/bin/inspect", True),
        ("/env/lib/inspect_ai/__main__.py", True),
        ("train.py", False),
        ("inspect.py", False),
        ("", False),
    ],
)
def test_only_the_inspect_command_is_tuned(program, is_command, save_model, monkeypatch):
    save_model()
    changed = []
    monkeypatch.setattr(sys, "argv", [program])
    monkeypatch.setattr(process, "tune_process", process.cache(lambda: None))
    monkeypatch.setattr(provider, "tune_process", lambda: changed.append("tuned"))
    monkeypatch.setattr(
        transformers.logging, "disable_progress_bar", lambda: changed.append("bars")
    )
    get_model("local/tiny", memoize=False)
    process.hide_loading_bars()
    assert changed == ["tuned", "bars"] * is_command


def test_the_witbench_command_is_tuned_but_not_a_call_of_it(monkeypatch):
    tuned = []
    monkeypatch.setattr(cli, "tune_process", lambda: tuned.append(True))
    monkeypatch.setattr(cli, "_hush_the_trace_log", lambda: None)
    monkeypatch.setattr(sys, "argv", ["witbench", "--version"])
    assert (cli.main(["--version"]), tuned) == (0, [])
    assert (cli.main(), tuned) == (0, [True])
