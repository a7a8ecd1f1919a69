import json

import pytest
from inspect_ai.model._providers.openai_compatible import OpenAICompatibleAPI
from tenacity import wait_none

from witbench.harness.boards import entrants


class Host:
    """An OpenAI-compatible server. `reply(model, prompt)` gives a text, or a status and a text."""

    def __init__(self):
        self.paid, self.requests = [], []
        self.reply = lambda model, prompt: "VERDICT: A" if model == "grader" else "Just so."

    def __call__(self, _, body):
        self.requests.append(request := json.loads(body))
        model, prompt = request["model"], request["messages"][-1]["content"]
        if isinstance(said := self.reply(model, prompt), tuple):
            return said[0], {"error": {"message": said[1]}}
        self.paid.append((model, prompt))
        choice = {"index": 0, "finish_reason": "stop"}
        choice["message"] = {"role": "assistant", "content": said}
        usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
        return 200, {"id": "1", "model": model, "choices": [choice], "usage": usage}

    def bill(self, model):
        return [prompt for name, prompt in self.paid if name == model]


@pytest.fixture
def host(serve, monkeypatch):
    """It serves `openai-api/test/NAME`, through Inspect's provider and the real SDK."""
    served = Host()
    served.url = serve(served)
    monkeypatch.setenv("TEST_BASE_URL", served.url)
    monkeypatch.setenv("TEST_API_KEY", "made-up")
    monkeypatch.setattr(OpenAICompatibleAPI, "retry_wait", lambda _: wait_none())
    monkeypatch.setattr(
        "openai._base_client.BaseClient._calculate_retry_timeout", lambda *_, **__: 0
    )
    # Inspect would keep a grader, and so the address of an earlier test's server.
    monkeypatch.setattr("inspect_ai.model._model._models", {})
    return served


@pytest.fixture
def suite(home, few_jokes, monkeypatch):
    """Writes a suite of one system on eight items, whose board has no controls."""
    monkeypatch.setattr(entrants, "_missing_controls", lambda group: [])

    def write(scorers="none", settings="max_retries = 0", model="openai-api/test/writer"):
        (home / "mine.toml").write_text(
            f'tasks = [{{name = "punchline", data = "{few_jokes}", scorers = "{scorers}"}}]\n'
            f'[[systems]]\nmodel = "{model}"\n{settings}'
        )
        return home / "mine.toml"

    return write
