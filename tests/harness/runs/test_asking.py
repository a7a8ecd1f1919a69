"""Hosted models, through Inspect's provider and the real OpenAI SDK."""

import json

import pytest
from inspect_ai.model._providers.openai import OpenAIAPI
from tenacity import wait_none

from witbench.harness.runs.logs import read_run

KEY = "sk-secret-key-123"


def completion(text, reason="stop", **message):
    choice = {"index": 0, "finish_reason": reason}
    choice["message"] = {"role": "assistant", "content": text, **message}
    usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    about = {"id": "1", "object": "chat.completion", "created": 0, "model": "gpt-4o"}
    return 200, {**about, "choices": [choice], "usage": usage}


def failure(status, code=None, message="No."):
    return status, {"error": {"message": message, "type": code, "code": code}}


@pytest.fixture
def openai(serve, monkeypatch):
    """Give it `reply(prompt)`. It returns the list of the requests that arrive."""

    def start(reply):
        requests = []

        def answer(headers, body):
            if headers["Authorization"] != f"Bearer {KEY}":
                return failure(401, "invalid_api_key", f"Wrong key: {headers['Authorization']}")
            requests.append(json.loads(body))
            return reply(requests[-1]["messages"][-1]["content"])

        monkeypatch.setenv("OPENAI_BASE_URL", f"{serve(answer)}/v1")
        return requests

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(OpenAIAPI, "retry_wait", lambda _: wait_none(), raising=False)
    monkeypatch.setattr(
        "openai._base_client.BaseClient._calculate_retry_timeout", lambda *_, **__: 0
    )
    return start


@pytest.fixture
def puns(write_csv):
    return lambda *sources: write_csv([{"en": s, "fr": "Un bon mot."} for s in sources], "puns.csv")


def test_answers_are_cleaned_and_failures_counted(openai, translate, puns, everything_stored):
    replies = {
        "chatty": completion("Sure! Here is the translation:\n\n« Un bon mot. »\n\nIt plays on…"),
        "polite": completion("I'm sorry, but I can't help with that."),
        "refused": completion(None, refusal="Not this one."),
        "filtered": completion("Un", "content_filter"),
        "policy": failure(400, "content_policy_violation"),
        "moderated": failure(400, message="Input may contain inappropriate content."),
        "long": failure(400, "context_length_exceeded"),
        "broken": failure(500),
    }
    requests = openai(lambda prompt: replies[prompt.split()[-1]])
    log = translate("openai/gpt-4o", options={"data": puns(*replies), "scorers": "exact_match"})
    run = read_run(log.location)
    assert log.samples[0].scores["exact_match"].answer == "Un bon mot."
    assert log.results.scores[0].metrics["exact_match"].value == pytest.approx(100 / 8)
    assert run.failures == {"refusal": 5, "error": 2}
    assert (run.tokens, run.system.name) == (40, "openai/gpt-4o (at 127.0.0.1)")
    assert len(requests) < 30
    assert KEY not in everything_stored()


def test_a_passing_rate_limit_is_retried(openai, evaluate):
    replies = [completion("Just so."), *[failure(429, "rate_limit_exceeded")] * 4]
    openai(lambda _: replies.pop())
    assert evaluate("openai/gpt-4o", limit=1).samples[0].output.completion == "Just so."


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (failure(429, "rate_limit_exceeded"), "rate-limited"),
        (failure(429, "insufficient_quota", "You exceeded your current quota"), "out of quota"),
        (failure(403), "denied access"),
        (failure(402), "out of credit"),
        (failure(400, message="Your credit balance is too low."), "balance is too low"),
        (failure(400, message="Unsupported value: 'temperature'"), "Check the settings"),
        (failure(422, message="Nobody knows why"), "(HTTP 422: Nobody knows why)"),
        (failure(409), "HTTP 409"),
    ],
)
def test_what_would_fail_every_item_stops_the_run(openai, translate, reply, message):
    requests = openai(lambda _: reply)
    assert message in translate("openai/gpt-4o", limit=1).error.message
    assert len(requests) < 30


def test_a_wrong_key_stays_out_of_the_log(openai, translate, monkeypatch, everything_stored):
    openai(completion)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-key-456")
    assert "did not accept the key" in translate("openai/gpt-4o", limit=2).error.message
    assert "sk-wrong-key-456" not in everything_stored()


def test_a_suite_pays_once_for_each_item(openai, witbench, home, puns):
    paid, quota = [], [3]

    def reply(prompt):
        if len(paid) >= quota[0]:
            return failure(429, "insufficient_quota", "You exceeded your current quota")
        paid.append(prompt)
        return completion("Un bon mot.")

    openai(reply)
    (home / "s.toml").write_text(
        "systems = [{model = 'openai/gpt-4o', max_connections = 1}]\n"
        f"tasks = [{{name = 'wordplay', data = '{puns(*'abcdef')}', scorers = 'chrf'}}]"
    )
    status, _, errors = witbench("run", home / "s.toml")
    assert (status, "out of quota" in errors) == (2, True)
    quota[0] = 100
    status, shown, _ = witbench("run", home / "s.toml", "--details")
    assert (status, len(paid)) == (0, 6)
    assert "60 tokens" in shown


def test_the_three_steps_drive_a_chat_model(openai, translate, puns):
    replies = [completion("Un bon mot."), completion("one | two"), completion('"bar"')]
    requests = openai(lambda _: replies.pop())
    from witbench.systems.three_step import three_step

    solver = three_step("both_meanings,first_meaning,source")
    log = translate("openai/gpt-4o", options={"data": puns("A | bar")}, solver=solver)
    assert [len(request["messages"]) for request in requests] == [1, 1, 1]
    assert requests[-1]["messages"][0]["content"].endswith("\n\none / two|bar|A / bar")
    (sample,) = log.samples
    assert [message.role for message in sample.messages] == ["user", "assistant"] * 3
    assert sample.output.completion == "Un bon mot."
    assert "three_step(order=both" in read_run(log.location).system.name
