"""`check` on models that sample, with looks at 4, 8, 16 and 24 samples of 8 items."""

import json
from collections import Counter

import pytest
from inspect_ai.log import read_eval_log

from witbench.harness.gate import looks, sequential
from witbench.harness.gate.options import Generation
from witbench.harness.gate.profiles import profile_of
from witbench.harness.runs.logs import read_run
from witbench.systems.engine import engine, loading
from witbench.systems.local import provider

WRITER = "openai-api/test/writer"


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr(looks, "_SAMPLES_BY_LOOK", (4, 8, 16))
    for module in (looks, sequential):
        monkeypatch.setattr(module, "SAMPLES", 16)
        monkeypatch.setattr(module, "MAX_SAMPLES", 24)


@pytest.fixture
def writer(serve, monkeypatch):
    """A served model. It says `say(n)` to its nth request, and lists what it has said."""

    class Writer(list):
        def __call__(self, *_):
            self.append(text := self.say(len(self)))
            message = {"role": "assistant", "content": text}
            choice = {"index": 0, "finish_reason": "stop", "message": message}
            return 200, {"id": "1", "model": "writer", "choices": [choice]}

    monkeypatch.setenv("TEST_BASE_URL", serve(said := Writer()))
    monkeypatch.setenv("TEST_API_KEY", "made-up")
    return said


@pytest.fixture
def work(monkeypatch):
    """Counts the local models that are loaded, and the outputs that they generate."""
    done, load, generate = Counter(), loading.load_model, engine.Engine.generate

    def counted_load(*arguments, **options):
        done["loads"] += 1
        return load(*arguments, **options)

    def counted_generate(self, requests, decoding):
        done["outputs"] += len(requests)
        return generate(self, requests, decoding)

    monkeypatch.setattr(loading, "load_model", counted_load)
    monkeypatch.setattr(engine.Engine, "generate", counted_generate)
    return done


@pytest.fixture
def two_models(save_model, few_jokes):
    """Gives the looks of a check between two local models."""
    for seed, name in enumerate("ab"):
        save_model(name, seed=seed)
    options = Generation(task_args=[f"data={few_jokes}", "scorers=none"], settings=["max_tokens=3"])
    return lambda: sequential.look_at([("local/a", None), ("local/b", None)], options)


def test_two_models_are_loaded_once_and_each_grows_one_log(two_models, work, home):
    seen = [(old.profile, new.profile) for _, old, new in two_models()]
    assert [(old.samples, new.samples) for old, new in seen] == [(n, n) for n in (4, 8, 16, 24)]
    assert work == {"loads": 2, "outputs": 48}
    logs = [read_run(log) for log in sorted(home.glob("logs/*/*.eval"))]
    assert [profile_of(run).epoch_hashes for run in logs] == [p.epoch_hashes for p in seen[-1]]
    assert all(run.tokens > 24 for run in logs)
    again = [(old.profile, new.profile) for _, old, new in two_models()]
    assert [new.epoch_hashes for _, new in again] == [new.epoch_hashes for _, new in seen]
    assert work == {"loads": 2, "outputs": 48}


def test_of_two_large_models_the_baseline_is_run_first(two_models, work, monkeypatch):
    monkeypatch.setattr(provider, "MAX_STAYING_BYTES", 0)
    each = two_models()
    sizes = [[side.profile.samples for side in next(each)[1:]] for _ in range(2)]
    each.close()
    assert (sizes, work) == ([[12, 4], [24, 8]], {"loads": 2, "outputs": 32})


def test_a_collapse_stops_at_a_sample_of_the_items_and_its_log_still_pairs(
    writer, evaluate, write_csv, starter_rows, witbench, home, monkeypatch
):
    monkeypatch.setattr(looks, "_SAMPLES_BY_LOOK", (12, 16))
    options = {"data": write_csv(starter_rows[:16]), "scorers": "unfinished"}
    whole = evaluate("control/reference", options=options).location
    witbench("baseline", whole, home / "b.json")
    writer.say = lambda _: ""
    given = ["--baseline", home / "b.json", "--metric", "failed", "--json"]
    status, out, _ = witbench("check", WRITER, *given)
    assert (status, len(writer), json.loads(out)["look"]) == (1, 12, 1)
    assert "look 1 of 3, on a sample of 12 items" in (home / "results" / "check.md").read_text()
    (log,) = home.glob("logs/*writer*/*.eval")
    assert (read_eval_log(log).status, witbench("check", log, *given)[0]) == ("success", 1)
    for baseline in (whole, home / "b.json"):
        compared = json.loads(witbench("compare", baseline, log, "--json")[1])
        assert (compared["a"]["samples"], compared["b"]["samples"]) == (12, 12)
        assert ("among more items" in str(compared["notes"])) == (baseline != whole)


def test_an_early_look_is_not_at_the_first_items(two_models, home):
    each = two_models()
    _, old, new = next(each)
    each.close()
    assert old.profile.positions == new.profile.positions == sorted(looks.drawn(range(8), 4))
    assert new.profile.positions != [0, 1, 2, 3]


@pytest.mark.parametrize(("margin", "expected"), [(100, (0, 16)), (1, (3, 24))])
def test_a_served_model_is_asked_until_the_verdict_and_once_for_each_sample(
    writer, few_jokes, witbench, home, margin, expected
):
    writer.say = "Answer {}".format
    task = ["-T", f"data={few_jokes}", "-T", "scorers=none", "--metric", f"failed={margin}"]
    status = witbench("check", WRITER, "--baseline", "control/reference", *task)[0]
    (log,) = home.glob("logs/*writer*/*.eval")
    assert (status, len(writer)) == expected
    assert sorted(answer.text for answer in read_run(log).answers) == sorted(writer)


def test_a_model_that_turns_out_not_to_sample_is_asked_no_further(writer, few_jokes):
    writer.say = lambda _: "Just so."
    options = Generation(task_args=[f"data={few_jokes}", "scorers=none"])
    *_, (look, _, new) = sequential.look_at([("control/echo", None), (WRITER, None)], options)
    assert (look.epochs, len(writer), new.profile.sampled) == (3, 16, False)
