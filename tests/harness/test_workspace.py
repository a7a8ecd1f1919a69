import errno
import os
import signal
import subprocess
import sys

import pooch
import pytest

from witbench.harness import workspace


def test_folders_follow_the_environment(home):
    folders = [workspace.checkpoints(), workspace.logs(), workspace.results(), workspace.corpora()]
    assert folders == [home / name for name in ("checkpoints", "logs", "results", "corpora")]


def test_defaults_are_the_starting_folder_and_the_cache(monkeypatch):
    monkeypatch.delenv("WITBENCH_HOME")
    monkeypatch.setenv("WITBENCH_DATA", "")
    assert workspace.home() == workspace.STARTED_IN
    assert workspace.corpora() == pooch.os_cache("witbench").resolve()


def test_paths_mean_the_same_after_inspect_changes_directory(home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.setenv("HOME", str(home))
    assert workspace.user_path("a.csv") == workspace.STARTED_IN / "a.csv"
    assert workspace.user_path("~/a.csv") == home / "a.csv"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(home, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left")

    path = home / "new" / "a.txt"
    workspace.write_atomically(path, b"first")
    workspace.write_atomically(path, "ещё")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*a\.txt'"):
        workspace.write_atomically(path, "third")
    assert {file: file.read_text("utf-8") for file in path.parent.iterdir()} == {path: "ещё"}


def test_a_kill_during_a_write_leaves_the_old_file(home):
    workspace.write_atomically(path := home / "a.txt", "first")
    code = (
        "import os, pathlib, sys; from witbench.harness.workspace import write_atomically;"
        "os.fsync = lambda _: os.kill(os.getpid(), 9);"
        "write_atomically(pathlib.Path(sys.argv[1]), 'second')"
    )
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == -signal.SIGKILL
    assert path.read_text() == "first"
