"""New weights under an old name, by every road that could reuse an output."""

import os

import inspect_ai
import pytest
import torch
from inspect_ai.log import read_eval_log, write_eval_log
from inspect_ai.model import get_model
from safetensors.torch import load_file, save_file

from witbench.harness.boards import entrants
from witbench.harness.runs.logs import read_run

SETTINGS = {"temperature": 0, "max_tokens": 6}


@pytest.fixture
def few_jokes(write_csv, starter_rows):
    return write_csv(starter_rows[:3])


@pytest.fixture
def change_weights(request, save_model, save_adapter):
    """`local/system`, and a change to it that leaves each file's name, size and date alone."""
    base = save_model("system" if request.param == "model" else "base")
    adapter = None if request.param == "model" else save_adapter("system", base)
    (path,) = (adapter if request.param == "adapter" else base).glob("*.safetensors")

    def change():
        before = path.stat()
        torch.manual_seed(0)
        weights = {key: w + torch.randn_like(w) for key, w in load_file(path).items()}
        save_file(weights, path, {"format": "pt"})
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert path.stat().st_size == before.st_size

    return change


def said(location):
    return [sample.output.completion for sample in read_eval_log(location).samples]


def cut_short(location):
    """As a run that broke off half way leaves its log."""
    log = read_eval_log(location)
    log.status, log.samples, log.results = "error", log.samples[:2], None
    write_eval_log(log)


@pytest.mark.parametrize("change_weights", ["adapter", "base"], indirect=True)
def test_the_cache(change_weights, outputs):
    old = outputs("local/system", cache=True, **SETTINGS)
    change_weights()
    cached = outputs("local/system", cache=True, **SETTINGS)
    assert old != cached == outputs("local/system", **SETTINGS)


@pytest.mark.parametrize("change_weights", ["adapter", "base"], indirect=True)
def test_eval_retry(change_weights, evaluate):
    location = evaluate("local/system", **SETTINGS).location
    cut_short(location)
    change_weights()
    (retried,) = inspect_ai.eval_retry(location)
    assert retried.status == "error"
    assert "has changed" in retried.error.message


@pytest.mark.parametrize(
    ("change_weights", "is_whole"),
    [("model", True), ("adapter", False)],
    indirect=["change_weights"],
)
@pytest.mark.parametrize("road", ["eval-set", "run"])
def test_a_set_or_suite(
    change_weights, outputs, few_jokes, witbench, home, monkeypatch, road, is_whole
):
    monkeypatch.setattr(entrants, "_missing_controls", lambda *_: [])

    def eval_set():
        inspect_ai.eval_set(
            "witbench/punchline",
            model=get_model("local/system", memoize=False),
            task_args={"data": few_jokes, "scorers": "none"},
            log_dir=str(home / "logs" / "set-local"),
            log_dir_allow_dirty=True,
            log_realtime=False,
            **SETTINGS,
        )

    def run():
        (home / "suite.toml").write_text(
            f'tasks = [{{name = "punchline", data = "{few_jokes}", scorers = "none"}}]\n'
            'systems = [{model = "local/system", temperature = 0, max_tokens = 6}]'
        )
        assert witbench("run", home / "suite.toml")[0] == 0

    go = eval_set if road == "eval-set" else run
    go()
    (first,) = home.glob("logs/*local*/*.eval")
    old = said(first)
    if not is_whole:
        cut_short(first)
    change_weights()
    go()
    (second,) = set(home.glob("logs/*local*/*.eval")) - {first}
    assert said(second) == outputs("local/system", **SETTINGS)
    assert all(a != b for a, b in zip(said(second), old, strict=True))
    if road == "run":
        assert read_run(second).system.fingerprint in (home / "results" / "suite.json").read_text()
