"""Prompt variants of a model that is asked through the OpenAI SDK."""

import json
import re
from pathlib import Path

import pytest
from inspect_ai import eval_retry
from inspect_ai._cli.main import inspect as inspect_cli
from inspect_ai.log import list_eval_logs, read_eval_log

from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import FatalError
from witbench.harness.runs.logs import read_run
from witbench.harness.runs.suites import read_suite

PAGE = Path(__file__).parents[4] / "docs" / "systems.md"
MODEL = "openai-api/test/writer"


@pytest.fixture
def board(witbench):
    def run(*command):
        status, output, errors = witbench(*command, "--json")
        assert status == 0, errors
        (made,) = json.loads(output)["boards"]
        return made

    return run


def sent(request):
    return [(message["role"], message["content"]) for message in request["messages"]]


def logged(messages):
    return [(message.role, message.text) for message in messages]


def test_the_manuals_three_prompts(host, suite, board, monkeypatch, home):
    (example,) = re.findall(r"```toml\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    assert len(example.splitlines()) <= 15
    monkeypatch.setenv("OPENAI_BASE_URL", host.url)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    path = suite()
    small = example.replace('"punchline"', '{ name = "punchline", limit = 2, scorers = "none" }')
    path.write_text(small)
    made = board("run", path)
    assert {row["system"] for row in made["rows"]} == {"zero-shot", "few-shot", "pirate"}
    notes = " ".join(made["notes"])
    assert "few-shot is openai/gpt-4o (at 127.0.0.1, 3-shot)" in notes
    assert "The prompts differ" in notes and 'pirate: "You are a pirate. {instruction}"' in notes
    requests = sorted(map(sent, host.requests))
    assert sorted(map(len, requests)) == [1, 1, 1, 1, 7, 7]
    assert sum(request[0][1].startswith("You are a pirate. Finish") for request in requests) == 2
    samples = [s for log in home.rglob("*.eval") for s in read_eval_log(log).samples]
    assert sorted(logged(sample.messages[:-1]) for sample in samples) == requests

    path.write_text(small.replace('"pirate"', '"persona"'))
    assert "persona" in {row["system"] for row in board("run", path)["rows"]}
    assert len(host.requests) == 6


def test_a_local_and_a_hosted_model_get_the_same_from_inspect_eval(host, save_model, board, home):
    template = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
    (save_model() / "chat_template.jinja").write_text(template)
    options = ['prompt="Arr, Q: {setup} A:"', "shots=1", "scorers=none"]
    for model, name in ((MODEL, ["name=hosted, 1"]), ("local/tiny", [])):
        words = [word for option in options + name for word in ("-T", option)]
        words += ["--model", model, "--limit", "1", "--max-tokens", "2"]
        inspect_cli(["eval", "witbench/punchline", *words], standalone_mode=False)
    logs = {log.eval.model[:5]: log for log in map(read_eval_log, list_eval_logs(str(home)))}
    (request,), (local,) = host.requests, logs["local"].samples
    assert logged(local.input) == sent(request)
    assert local.output.metadata["prompt"] == "".join(f"[{r}]{text}" for r, text in sent(request))
    made = board("leaderboard", "--no-controls")
    local_name, hosted_name = sorted((row["system"] for row in made["rows"]), reverse=True)
    assert hosted_name == "hosted, 1"
    assert re.fullmatch(r"local/tiny \(prompt \w{6}, 1-shot, max_tokens=2\)", local_name)
    assert "differ" not in " ".join(made["notes"])


def test_an_edited_prompt_file_is_another_system(host, suite, board, home):
    path = suite(settings=f'prompt = "{home}/pirate.txt"')
    rows = []
    for persona in ("Arr.", "Ahoy."):
        (home / "pirate.txt").write_text(f"{persona} {{setup}}")
        rows += board("run", path)["rows"]
    assert rows[0]["system"] == f"{MODEL} (at 127.0.0.1, prompt pirate.txt)"
    assert rows[0]["fingerprint"] != rows[1]["fingerprint"]
    assert len(host.requests) == 16


def test_a_retry_with_an_edited_prompt_is_no_run(host, evaluate, home):
    (file := home / "pirate.txt").write_text("Arr. {setup}")
    host.reply = lambda *_: (402, "No credit.") if host.paid else "Just so."
    stopped = evaluate(MODEL, options={"prompt": str(file)}, limit=2, max_samples=1)
    file.write_text("Ahoy. {setup}")
    host.reply = lambda *_: "Just so."
    (log,) = eval_retry(stopped)
    with pytest.raises(UserError, match="mixes two prompts"):
        read_run(Path(log.location))


def test_a_prompt_among_a_hosted_models_arguments_is_refused(host, suite, witbench):
    status, _, errors = witbench("run", suite(settings='model_args = { prompt = "{setup}" }'))
    assert status == 2 and "`prompt` beside `model`" in errors and not host.requests


def test_inspect_eval_refuses_it_where_the_provider_would_ignore_it(evaluate):
    with pytest.raises(FatalError, match="-T prompt="):
        evaluate("mockllm/model", model_args={"prompt": "{setup}"})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('name = "a\\nb"', "Give a line of 1 to 60"),
        ('name = "control/reference"', "controls keep their names"),
        ('name = "a"\n[[systems]]\nmodel = "local/b"\nname = "a"', "two systems are named 'a'"),
        (f'name = "a"\n[[systems]]\nmodel = "{MODEL}"\nname = "b"', "differ only in name"),
    ],
)
def test_a_name_that_would_mislead_is_refused(suite, settings, message):
    with pytest.raises(UserError, match=message):
        read_suite(suite(settings=settings))
