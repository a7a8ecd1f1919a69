import json

import pytest
from inspect_ai.model import ModelOutput


def test_answers_differ_and_follow_the_seed(witbench, save_model):
    save_model()
    arguments = ("generate", "local/tiny", "Why?", "-n", 3, "--max-tokens", 6, "--json")
    answers = json.loads(witbench(*arguments)[1])["answers"]
    assert len({answer["text"] for answer in answers}) == 3
    assert json.loads(witbench(*arguments)[1])["answers"] == answers
    assert json.loads(witbench(*arguments, "--seed", 5)[1])["answers"] != answers


def test_text_cannot_steer_the_terminal(witbench):
    assert witbench("generate", "control/echo", "- Hi \x1b[2J")[:2] == (0, "- Hi \ufffd[2J\n")


def test_bad_input_exits_with_2(witbench):
    for arguments, message in [
        (("local/absent", "Why?"), "no checkpoint"),
        (("control/echo", " "), "text is empty"),
        (("control/echo", "Why?", "--task", "odes"), "no task"),
        (("control/echo", "Why?", "--solver", "odes"), "no solver"),
        (("control/echo", "Why?", "-S", "n=2"), "Add --solver"),
        (("control/echo", "Why?", "--language", "xx"), "no language"),
        (("control/echo", "Кот", "--task", "topical_ru", "--language", "es"), "one language"),
        (("gpt2", "Why?"), "<api_name>/<model_name>"),
    ]:
        status, _, errors = witbench("generate", *arguments)
        assert (status, message in errors) == (2, True), errors


@pytest.mark.parametrize("task", ["topical", "punchline", "open_joke", "wordplay"])
def test_the_prompt_asks_for_the_language(witbench, monkeypatch, task):
    async def answer(self, input, *_, **__):
        return ModelOutput.from_content("mock", f"Asked {'Spanish' in input[-1].text}.")

    monkeypatch.setattr("inspect_ai.model._providers.mockllm.MockLLM.generate", answer)
    asked = ("generate", "mockllm/model", "gatos", "--task", task, "--language", "es")
    assert witbench(*asked)[:2] == (0, "Asked True.\n")
