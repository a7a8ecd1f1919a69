"""What is said of a served model is true: of its faults, its settings and its outputs' age."""

import json
from datetime import date
from types import SimpleNamespace

import pytest
from inspect_ai.log import read_eval_log, write_eval_log

from witbench import harness
from witbench.harness.gate.randomness import did_sample
from witbench.harness.inspect_glue import server_of
from witbench.harness.runs.logs import read_run

WRITER = "openai-api/test/writer"
SOLVER = """
from inspect_ai.solver import generate, solver

@solver
def plain():
    return generate()
"""


def test_a_check_asks_anew_and_keeps_earlier_logs(host, witbench, home, few_jokes):
    given = ["--epochs", 1, "-T", f"data={few_jokes}", "-T", "scorers=diversity"]
    check = ["check", WRITER, "--baseline", home / "b.json", "--metric", "failed", "--epochs", 1]
    assert witbench("baseline", WRITER, home / "b.json", *given)[0] == 0
    assert witbench(*check)[0] == 0
    host.reply = lambda *_: ""
    assert witbench(*check)[0] == 1
    assert (len(host.paid), len(list(home.rglob("*.eval")))) == (24, 3)
    host.reply = lambda *_: (400, "Your credit balance is too low.")
    status, _, errors = witbench(*check)
    assert (status, "balance is too low" in errors) == (2, True)


def test_a_suite_dates_the_outputs_that_it_reuses(host, suite, witbench):
    assert "reusing" not in witbench("run", suite())[2]
    for scorers in ("none", "diversity"):
        assert f"reusing 8 outputs of {date.today()}" in witbench("run", suite(scorers))[2]
    assert len(host.paid) == 8


def test_faults_that_an_old_log_holds_as_failures_give_no_figure_and_are_asked_again(
    host, suite, witbench, home
):
    witbench("run", suite("diversity"))
    (path,) = home.rglob("*.eval")
    log = read_eval_log(path)
    for sample in log.samples[:3]:
        sample.output.error = "HTTP 400"
    write_eval_log(log, path)
    ((row,),) = [b["rows"] for b in json.loads(witbench("leaderboard", "--json")[1])["boards"]]
    assert (row["figures"], row["note"]) == ({}, "its server failed on 3 of 8 samples (HTTP 400)")
    for command in (["check", path, "--baseline", path], ["compare", path, path]):
        status, _, errors = witbench(*command)
        assert (status, "failed on 3 of 8" in errors) == (2, True)
    assert witbench("run", suite("diversity"))[0] == 0
    assert not read_run(next(home.rglob("*.eval"))).failures


@pytest.mark.parametrize("solver", [False, True])
@pytest.mark.parametrize("fault", [503, 400, "hangs up"])
def test_a_board_gives_the_cause_and_nothing_private(host, suite, witbench, home, fault, solver):
    def reply(model, prompt):
        if model == "sound":
            return "Just so."
        if fault == "hangs up":
            raise ConnectionResetError
        return fault, "Nothing for customer-4711."

    host.reply = reply
    (home / "plain.py").write_text(SOLVER)
    private = 'max_retries = 0\nextra_body = {user = {name = "customer-4711"}}\n'
    own = f'solver = "{home}/plain.py"\n' * solver
    sound = f'[[systems]]\nmodel = "openai-api/test/sound"\n{private}'
    status, output, _ = witbench("run", suite(settings=private + own + sound), "--json")
    (board,) = json.loads(output)["boards"]
    assert status == 1
    assert board["rows"][0]["system"].endswith("sound (at 127.0.0.1, extra_body={user})")
    assert ("Connection error" if fault == "hangs up" else str(fault)) in board["not_run"][0][
        "reason"
    ]
    published = "".join(path.read_text("latin-1") for path in (home / "results").iterdir())
    assert not any(text in published for text in ("4711", "RetryError", "Future"))


def test_a_setting_that_the_provider_drops_is_not_recorded_as_used(
    host, evaluate, translate, monkeypatch
):
    system = read_run(evaluate(WRITER, temperature=0.3, top_k=5).location).system
    assert system.name == f"{WRITER} (at 127.0.0.1, temperature=0.3)"
    assert system.note == "Its provider ignored top_k=5."
    assert not any("top_k" in request for request in host.requests)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    reasoning = {"base_url": host.url, "responses_api": False}
    run = read_run(translate("openai/o3", model_args=reasoning, limit=2).location)
    assert "temperature" not in host.requests[-1]
    assert run.system.note == "Its provider ignored temperature=0.0."
    assert did_sample(run)


class Named(SimpleNamespace):
    def __str__(self):
        return self.name


@pytest.mark.parametrize(
    ("name", "url", "is_another"),
    [
        ("anthropic/claude", "https://api.anthropic.com", False),
        ("together/llama", "https://api.together.xyz/v1", False),
        ("grok/grok-4", "api.x.ai", False),
        ("ollama/llama", "http://localhost:11434/v1", False),
        ("ollama/llama", "http://localhost:9/v1", True),
        ("openai/gpt-4o", "https://api.together.xyz/v1", True),
        ("anthropic/claude", "https://api.anthropic.com.example.org", True),
    ],
)
def test_a_providers_own_address_is_not_another_server(name, url, is_another):
    model = Named(name=name, api=SimpleNamespace(base_url=url))
    assert server_of(model) == (url if is_another else None)


def test_nor_is_it_in_a_stored_log(evaluate):
    log = read_eval_log(evaluate("mockllm/model", limit=1).location)
    log.eval.model, log.eval.metadata["witbench"]["server"] = "groq/llama", "api.groq.com"
    write_eval_log(log)
    assert read_run(log.location).system.name == "groq/llama"


@pytest.mark.parametrize("reply", ["Just so \ud83d", '{"punchline": "Just so \\ud83d"}'])
def test_half_of_an_emoji_is_scored_and_loaded_as_one_unknown_character(host, few_jokes, reply):
    host.reply = lambda *_: reply
    options = {"data": few_jokes, "scorers": "diversity", "limit": 1}
    frame = harness.evaluate("punchline", "openai-api/test/writer", **options)
    (score,) = read_eval_log(frame.log[0]).samples[0].scores.values()
    assert {score.answer, *frame.output, *harness.load().output} == {"Just so \ufffd"}
