"""Logs are looked for, and put, where Inspect has them."""

import json
from pathlib import Path

import fsspec
import pytest
from inspect_ai.log import list_eval_logs

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.runs.logs import read_runs
from witbench.harness.runs.running import build_task, ensure_run
from witbench.harness.runs.suites import SystemSpec, TaskSpec


@pytest.fixture
def ensure(few_jokes):
    spec = TaskSpec(name="punchline", data=few_jokes, limit=2, scorers="diversity")
    return lambda: ensure_run(spec, build_task(spec), SystemSpec(model="control/echo"), "none")


@pytest.fixture
def bucket():
    yield "memory://bucket/logs"
    fsspec.filesystem("memory").store.clear()


def test_inspects_folder_is_read_and_written_and_a_run_moves_there(ensure, home, monkeypatch):
    first = ensure()
    monkeypatch.setenv("INSPECT_LOG_DIR", str(home / "else where"))
    second = ensure()
    assert second.log == home / "else where" / first.log.relative_to(home / "logs")
    assert [run.log for run in read_runs([])] == [second.log]


def test_the_folder_can_be_named_in_a_dotenv_file(ensure, home, monkeypatch):
    monkeypatch.delenv("INSPECT_LOG_DIR")
    assert workspace.logs() == home / "logs"
    monkeypatch.chdir(home)
    (home / ".env").write_text("INSPECT_LOG_DIR=./named")
    assert ensure().log.is_relative_to(home / "named")


def test_a_log_can_be_given_as_inspect_lists_it(evaluate, witbench, home):
    path = Path(evaluate("control/echo", log_dir=str(home / "my logs"), limit=2).location)
    (listed,) = list_eval_logs(str(path.parent))
    for url in (listed.name, path.as_uri(), path.parent.as_uri()):
        status, output, _ = witbench("leaderboard", url, "--no-controls", "--json")
        assert (status, json.loads(output)["boards"][0]["items"]) == (0, 2)
        assert witbench("compare", url, url, "--metric", "failed")[0] == 0


def test_logs_at_a_url(ensure, bucket, witbench, monkeypatch):
    monkeypatch.setenv("INSPECT_LOG_DIR", bucket)
    with pytest.raises(UserError, match=f"no log or folder {bucket}"):
        read_runs([])
    made = ensure()
    url = f"{bucket}/{made.log.parent.name}/{made.log.name}"
    for given in ([], [Path(bucket)], [url]):
        assert [run.answers for run in read_runs(given)] == [made.answers]
    assert witbench("check", url, "--baseline", url, "--metric", "failed")[0] == 0
    with pytest.raises(UserError, match="Cannot use nowhere://"):
        read_runs(["nowhere://logs"])
