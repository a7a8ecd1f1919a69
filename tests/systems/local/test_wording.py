"""What a checkpoint is really asked, and whether its base is asked the same."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from inspect_ai._cli.main import inspect as inspect_cli
from inspect_ai.model import get_model

from witbench.harness.inspect_glue import FatalError
from witbench.harness.models.manifest import Manifest
from witbench.harness.runs.logs import read_run
from witbench.harness.runs.suites import find_suite, read_suite
from witbench.harness.runs.systems import prompt_notes
from witbench.systems.engine.engine import Engine

ROOT = Path(__file__).parents[3]
TEMPLATE = "{setup}\nPunchline:"
CHAT = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"


def describe(folder, prompt=TEMPLATE, task="punchline", **more):
    blank = {"recipe": "", "size": "", "settings": {}, "training_data": "", "rows": {}}
    Manifest(task=task, prompt=prompt, outcome={}, **blank, **more).save(folder)


@pytest.fixture
def seen(monkeypatch, tokenizer):
    prompts, generate = [], Engine.generate

    def spy(self, requests, decoding):
        prompts.extend(tokenizer.decode(request.prompt) for request in requests)
        return generate(self, requests, decoding)

    monkeypatch.setattr(Engine, "generate", spy)
    return prompts


@pytest.fixture
def ask(evaluate):
    def run(model, task="punchline", model_args=None, **options):
        log = evaluate(model, task, model_args=model_args, options=options, limit=1, max_tokens=1)
        assert log.status == "success", log.error
        return log

    return run


def notes_on(*logs):
    systems = [read_run(Path(log.location)).system for log in logs]
    return " ".join(prompt_notes({system.name: system for system in systems}))


def test_the_manuals_adapter_and_base(save_model, save_adapter, seen, witbench, starter_rows):
    blocks = re.findall(
        r"```\n(inspect[^`]*)```", (ROOT / "docs" / "systems.md").read_text("utf-8")
    )
    (example,) = (block.splitlines() for block in blocks if "prompt_of" in block)
    describe(save_adapter("smollm-lora", save_model("HuggingFaceTB/SmolLM2-135M")))
    adapter, base, board = (shlex.split(line)[1:] for line in example)

    def notes_after(*commands):
        for words in commands:
            cheap = ["--limit", "1", "--max-tokens", "1", "-T", "scorers=none"]
            inspect_cli([*words, *cheap], standalone_mode=False)
        (made,) = json.loads(witbench(*board, "--no-controls", "--json")[1])["boards"]
        return " ".join(made["notes"])

    unfair = notes_after(adapter, base[: base.index("-M")])
    assert "The prompts differ" in unfair and "`prompt_of=smollm-lora`" in unfair
    assert "got different prompts" not in notes_after(base)
    setup = starter_rows[0]["setup"]
    assert seen == [f"<s>{setup}\nPunchline:", f"<s>{setup}", f"<s>{setup}\nPunchline:"]


def test_the_same_words_through_a_chat_template_are_another_prompt(save_model, save_adapter, ask):
    (base := save_model()).joinpath("chat_template.jinja").write_text(CHAT)
    describe(save_adapter("tuned", base))
    tuned = ask("local/tuned")
    assert "got different prompts" in notes_on(tuned, ask("local/tiny", prompt=TEMPLATE))
    assert notes_on(tuned, ask("local/tiny", model_args={"prompt_of": "local/tuned"})) == ""


def test_a_base_borrows_the_chat_template_and_system_prompt(save_model, save_adapter, ask, seen):
    adapter = save_adapter("tuned", save_model())
    (adapter / "chat_template.jinja").write_text(CHAT)
    describe(adapter, "chat", "topical_ru", system_prompt="Шути.")
    ask("local/tuned", "topical_ru", data="starter")
    base = ask("local/tiny", "topical_ru", {"prompt_of": "tuned"}, data="starter")
    assert seen[0] == seen[1] and seen[1].startswith("[system]Шути.[user]")
    (adapter / "chat_template.jinja").write_text(CHAT + ":")
    assert str(get_model("local/tiny", memoize=False, prompt_of="tuned")) != base.eval.model


@pytest.mark.parametrize(
    ("task", "options", "expected"),
    [
        ("punchline", {"shots": 1}, "Who ran?\nPunchline: My nose.\n\nWhy sit?\nPunchline:"),
        ("punchline", {"shots": 1, "prompt": "Q: {setup}"}, "Q: Who ran? My nose.\n\nQ: Why sit?"),
        (
            "open_joke",
            {"shots": 1, "opening_words": 1},
            "A short joke: Who ran? My nose.\n\nA short joke: Why",
        ),
    ],
)
def test_the_log_shows_what_a_base_model_read(
    save_model, ask, seen, write_csv, task, options, expected
):
    describe(save_model(), TEMPLATE if task == "punchline" else None)
    data = write_csv([{"setup": "Why sit?", "punchline": "Legs do."}], "test.csv")
    pool = write_csv([{"setup": "Who ran?", "punchline": "My nose."}], "pool.csv")
    (sample,) = ask("local/tiny", task, data=data, examples=pool, **options).samples
    (call,) = (event for event in sample.events if event.event == "model")
    assert sample.input == sample.messages[0].text == expected
    assert len(call.input) == 1 and seen == [sample.output.metadata["prompt"]] == [f"<s>{expected}"]


def test_two_prompts_at_once_are_refused(save_model, evaluate):
    save_model()
    with pytest.raises(FatalError, match="both set the prompt"):
        get_model("local/tiny", prompt="plain", prompt_of="tiny")
    log = evaluate("local/tiny", model_args={"prompt": TEMPLATE}, options={"prompt": "{setup}"})
    assert "Leave one out" in log.error.message


def test_the_three_steps_refuse_a_prompt(translate):
    log = translate("mockllm/model", options={"shots": 1}, solver="witbench/three_step", limit=1)
    assert "three_step has its own prompts" in log.error.message


@pytest.mark.parametrize(
    ("suite", "recipe", "size"),
    [
        ("funlms-table3", "mistral-lora", "paper"),
        ("funlms-table3-small", "mistral-full", "small"),
        ("punchline-small", "mistral-lora", "small"),
        ("ppo", "gpt2-jokes", "paper"),
        ("ppo-small", "gpt2-jokes", "small"),
        ("topical-small", "saiga-mistral", "small"),
    ],
)
def test_a_shipped_suite_gives_the_base_its_recipes_prompt(suite, recipe, size):
    sizes = tomllib.loads((ROOT / "finetune" / "recipes" / f"{recipe}.toml").read_text("utf-8"))
    trained, content = sizes["paper"] | sizes[size], read_suite(find_suite(suite))
    bases = [each for each in content.systems if each.model == f"local/{trained['base']}"]
    assert {b.prompt or b.model_args.get("prompt", "chat") for b in bases} == {trained["prompt"]}
    assert content.tasks[0].options.get("system_prompt") == trained.get("system_prompt")
