"""`witbench run` when the disk is full, the user presses Ctrl-C, or another run is under way."""

import errno
import os
import signal

import pytest
from filelock import FileLock
from inspect_ai.log import read_eval_log

from witbench.harness.boards import entrants
from witbench.harness.runs import running

# It notes each answer, and presses Ctrl-C at the sixth.
SOLVER = """
import os, pathlib, signal
import anyio
from inspect_ai.solver import solver

@solver
def noting():
    async def solve(state, generate):
        notes = pathlib.Path(os.environ["WITBENCH_HOME"], "asked")
        with notes.open("a") as file:
            print(state.sample_id, file=file)
        if os.environ.get("CTRL_C") and len(notes.read_text().split()) == 6:
            os.kill(os.getpid(), signal.SIGINT)
            await anyio.sleep(10)
        return await generate(state)
    return solve
"""


@pytest.fixture
def suite(home, few_jokes, monkeypatch):
    monkeypatch.setattr(entrants, "_missing_controls", lambda group: [])
    (home / "noting.py").write_text(SOLVER)
    first = f'{{model = "control/echo", solver = "{home}/noting.py", max_connections = 1}}'
    task = f'{{name = "punchline", data = "{few_jokes}", scorers = "none"}}'
    (home / "mine.toml").write_text(f'systems = [{first}, "control/constant"]\ntasks = [{task}]')
    return home / "mine.toml"


def asked(home):
    return (home / "asked").read_text().split()


def finished_samples(home):
    (path,) = home.glob("logs/*echo*/*.eval")
    log = read_eval_log(path)
    return len(log.samples) if log.status == "success" else 0


def fill_disk(patch, suffix):
    replace = os.replace

    def failing(source, target, **options):
        if str(target).endswith(suffix):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(source, target, **options)

    patch.setattr(os, "replace", failing)


def test_a_full_disk_stops_the_suite_and_loses_nothing(witbench, suite, home, monkeypatch):
    with monkeypatch.context() as patch:
        fill_disk(patch, ".eval")
        status, output, errors = witbench("run", suite)
    assert (status, output) == (2, "")
    assert "No space left on device). Free some space" in errors
    assert "Traceback" not in errors
    assert not list(home.glob("logs/*constant*"))

    assert witbench("run", suite)[0] == 0
    assert finished_samples(home) == 8
    before = {path: path.read_bytes() for path in (home / "results").iterdir()}
    fill_disk(monkeypatch, ".html")
    status, _, errors = witbench("run", suite)
    assert status == 2
    assert "mine.html" in errors
    assert {path: path.read_bytes() for path in (home / "results").iterdir()} == before


def test_ctrl_c_keeps_the_finished_samples(witbench, suite, home, monkeypatch):
    # A shell starts its background jobs deaf to Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setenv("CTRL_C", "1")
    status, _, errors = witbench("run", suite)
    assert (status, len(errors.splitlines())) == (130, 1)
    assert witbench("run", suite)[0] == 0
    assert finished_samples(home) == 8
    assert asked(home).count(asked(home)[0]) == 1


def test_a_second_run_waits_for_the_first_and_takes_its_log(witbench, suite, home):
    witbench("run", suite)
    (folder,) = home.glob("logs/*echo*")
    lock = FileLock(folder / ".lock", thread_local=False)
    lock.acquire()
    with pytest.MonkeyPatch.context() as patch:
        said = []
        patch.setattr(running, "tell", lambda text: said.append(text) or lock.release())
        assert witbench("run", suite)[0] == 0
    assert said == [f"Waiting for another process, which is making {folder.name}."]
    assert len(asked(home)) == 8
