"""Every causal recipe at the paper's size, on a tiny model of its own architecture."""

import json
import random

import pytest
from safetensors.torch import load_file

from witbench.harness.data.corpora import load_jokes
from witbench.harness.items import Kind
from witbench.harness.runs.suites import find_suite, read_suite
from witbench.harness.text import words
from witbench.systems.engine.engine import Engine
from witbench.tasks.topical_ru import SYSTEM_PROMPT

TABLES = {
    "saiga-mistral": {"top_p": 0.25, "max_new_tokens": 150, "no_repeat_ngram_size": 4},
    "saiga-gemma": {"top_p": 0.35, "max_length": 250, "min_new_tokens": 20},
    "ruadapt-saiga2": {"top_p": 0.8, "max_new_tokens": 150, "repetition_penalty": 1.1},
}


@pytest.fixture
def train(witbench, home):
    def run(recipe, base, data, name, *changes):
        changes = ("max_steps=2", "max_validation=4", "warmup=0", *changes)
        options = [word for change in changes for word in ("--set", change)]
        status, _, errors = witbench(
            "train", recipe, "--base", base, "--data", data, "--name", name, *options
        )
        assert status == 0, errors
        return home / "checkpoints" / name

    return run


@pytest.fixture
def russian_salad(write_csv):
    known = sorted(
        {w for j in load_jokes("starter", Kind.TOPICAL_JOKE).jokes for w in words(j.text)}
    )
    drawn = [random.Random(n).sample(known, 5) for n in range(50)]
    return write_csv([{"topic": w[0], "text": " ".join(w)} for w in drawn], "salad.csv")


@pytest.mark.parametrize(
    ("recipe", "architecture", "stacked", "system"),
    [
        ("saiga-mistral", "mistral", True, True),
        ("saiga-gemma", "gemma2", False, False),
        ("ruadapt-saiga2", "llama", True, False),
    ],
)
def test_a_russian_checkpoint_runs_with_its_prompt_and_its_tables_settings(
    train,
    save_model,
    save_adapter,
    russian_salad,
    evaluate,
    tokenizer,
    monkeypatch,
    recipe,
    architecture,
    stacked,
    system,
):
    base = save_model(architecture=architecture, max_position_embeddings=1024, hidden_size=64)
    (base / "chat_template.jinja").write_text("{{ messages[-1].content }}:")
    base = save_adapter("saiga", base) if stacked else base
    folder = train(
        recipe, base.name, russian_salad, "tuned", f"system_prompt={str(system).lower()}"
    )
    weights = load_file(folder / "adapter_model.safetensors")
    assert all(w.any() and w.shape[1] == 16 for name, w in weights.items() if "lora_B" in name)

    seen, generate = [], Engine.generate
    monkeypatch.setattr(Engine, "generate", lambda *given: seen.append(given) or generate(*given))
    log = evaluate("local/tuned", "topical_ru", options={"data": "starter"}, limit=1)
    assert log.status == "success", log.error
    _, (request,), decoding = seen[0]
    assert (
        decoding.model_dump().items() >= {"temperature": 0.5, "top_k": 40, **TABLES[recipe]}.items()
    )
    asked = log.samples[0].messages[-2].text
    end = "</s>\n" if recipe == "ruadapt-saiga2" else "</s>"
    opening = f"<s>system\n{SYSTEM_PROMPT}{end}" * system
    expected = f"{opening}<s>user\n{asked}{end}<s>bot\n" if stacked else f"{asked}:"
    assert tokenizer.decode(request.prompt) == expected
    assert log.samples[0].output.usage.total_tokens <= (decoding.max_length or 1024)

    evaluate(
        "local/tuned", "topical_ru", options={"data": "starter"}, limit=1, top_p=1, max_tokens=3
    )
    assert (seen[1][2].top_p, seen[1][2].max_new_tokens, seen[1][2].top_k) == (1, 3, 40)


@pytest.mark.parametrize(
    ("recipe", "changes"), [("mistral-full", []), ("mistral-lora", ["rank=16"])]
)
def test_an_english_checkpoint_learns_and_runs(
    train, save_model, made_up_jokes, evaluate, recipe, changes
):
    base = load_file(save_model() / "model.safetensors")
    (saved,) = train(recipe, "tiny", made_up_jokes, "tuned", *changes).glob("*.safetensors")
    assert all(w.ne(base.get(name, 0)).any() for name, w in load_file(saved).items())
    assert evaluate("local/tuned", limit=1, max_tokens=2).samples[0].output.usage.output_tokens


def test_a_changed_rank_or_base_shows_in_the_name(witbench):
    def name(*arguments):
        return json.loads(witbench("train", *arguments, "--list")[1])["name"]

    assert name("mistral-lora", "--set", "rank=8") == "mistral-lora-rank8"
    assert name("mistral-lora", "--base", "openai-community/gpt2") == "gpt2-lora"
    assert name("saiga-gemma", "--set", "system_prompt=false") == "saiga-gemma-no-system-prompt"
    assert name("saiga-gemma", "--base", "own/tiny") == "tiny-qlora-ru"


def test_every_shipped_recipe_and_suite_is_valid(witbench):
    listed = json.loads(witbench("train", "--list", "--json")[1])
    for recipe in listed:
        for size in ("paper", "small"):
            assert witbench("train", recipe, "--size", size, "--list")[0] == 0
    assert all(read_suite(path).systems for path in find_suite("demo").parent.glob("*.toml"))
