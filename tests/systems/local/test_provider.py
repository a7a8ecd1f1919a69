import json
import shutil

import inspect_ai
import pytest
import torch
from inspect_ai.model import get_model
from peft import PeftModel
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from witbench.harness.inspect_glue import FatalError
from witbench.harness.runs.logs import read_run
from witbench.systems.engine.engine import Engine

GREEDY = {"temperature": 0, "max_tokens": 6, "model_args": {"dtype": "float32"}}


@pytest.fixture
def prompts_seen(monkeypatch, tokenizer):
    seen, generate = [], Engine.generate

    def spy(self, requests, decoding):
        seen.extend(tokenizer.decode(request.prompt) for request in requests)
        return generate(self, requests, decoding)

    monkeypatch.setattr(Engine, "generate", spy)
    return seen


def test_an_adapter_changes_the_output_as_it_does_in_peft(
    save_model, save_adapter, outputs, tokenizer, starter_rows
):
    base = save_model()
    adapter = save_adapter("tuned", base)
    tuned, untuned = outputs("local/tuned", **GREEDY), outputs("local/tiny", **GREEDY)
    assert tuned != untuned
    reference = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(base), adapter)
    for row, output in zip(starter_rows, tuned, strict=False):
        prompt = tokenizer(row["setup"], return_tensors="pt").input_ids
        tokens = reference.generate(input_ids=prompt, do_sample=False, max_new_tokens=6)
        expected = tokenizer.decode(tokens[0, prompt.shape[1] :], skip_special_tokens=True)
        assert output.strip() == expected.strip().partition("\n")[0].strip()


def test_a_seed_fixes_the_outputs_whatever_the_batching(save_model, outputs):
    save_model()

    def sampled(seed, **arguments):
        model_args = {"dtype": "float32", **arguments}
        return outputs("local/tiny", seed=seed, max_tokens=8, epochs=2, model_args=model_args)

    first = sampled(1)
    assert first == sampled(1, batch_size=3)
    assert first != sampled(2)
    assert len(set(first)) == 16


def test_an_uninterrupted_run_repeats_in_bfloat16(save_model, outputs):
    save_model()
    settings = {"max_tokens": 8, "model_args": {"dtype": "bfloat16"}}
    assert outputs("local/tiny", **settings) == outputs("local/tiny", **settings)


def test_each_choice_is_its_own_draw(save_model, evaluate):
    save_model()
    (sample,) = evaluate("local/tiny", num_choices=5, max_tokens=8, limit=1).samples
    assert len({choice.message.text for choice in sample.output.choices}) == 5


@pytest.mark.parametrize(
    ("template", "arguments", "expected"),
    [
        (None, {}, "<s>{setup}"),
        (None, {"prompt": "Q: {setup} A:"}, "<s>Q: {setup} A:"),
        ("<s>[{{ messages[0].content[-5:] }}]", {}, "<s>[nner?]"),
    ],
)
def test_the_prompt_takes_the_checkpoints_form_with_one_start_token(
    save_model, outputs, prompts_seen, starter_rows, template, arguments, expected
):
    folder = save_model()
    if template:
        (folder / "chat_template.jinja").write_text(template)
    outputs("local/tiny", model_args=arguments, limit=1, max_tokens=1)
    assert prompts_seen == [expected.format(setup=starter_rows[0]["setup"])]


def test_an_over_long_prompt_fails_alone(save_model, evaluate, write_csv, starter_rows):
    save_model()
    rows = [starter_rows[0], {**starter_rows[1], "setup": "Far too long. " * 200}]
    log = evaluate("local/tiny", options={"data": write_csv(rows, "long.csv")}, **GREEDY)
    assert log.status == "success"
    assert [bool(sample.output.error) for sample in log.samples] == [False, True]
    assert read_run(log.location).failures == {"error": 1}


def test_an_unknown_name_lists_the_checkpoints_and_the_recipe(save_model):
    save_model("first")
    with pytest.raises(FatalError, match=r"first\. Train it with `witbench train mistral-lora`"):
        get_model("local/mistral-lora")
    with pytest.raises(FatalError, match="witbench train mistral-lora --size small"):
        get_model("local/smollm-lora")


def test_a_missing_base_is_named_and_can_be_replaced(save_model, save_adapter, outputs):
    base = save_model()
    save_adapter("tuned", base)
    before = outputs("local/tuned", **GREEDY)
    moved = shutil.move(base, base.with_name("moved"))
    with pytest.raises(FatalError, match=r"base of the adapter tuned is missing.*-M base="):
        get_model("local/tuned", memoize=False)
    arguments = {"base": str(moved), "dtype": "float32"}
    assert outputs("local/tuned", **{**GREEDY, "model_args": arguments}) == before


def test_a_broken_adapter_is_refused(save_model, save_adapter, evaluate):
    weights = save_adapter("tuned", save_model()) / "adapter_model.safetensors"
    renamed = {key.replace("layers", "blocks"): value for key, value in load_file(weights).items()}
    save_file(renamed, weights)
    assert "does not fit" in evaluate("local/tuned").error.message
    weights.write_bytes(weights.read_bytes()[:200])
    with pytest.raises(FatalError, match="is broken"):
        get_model("local/tuned", memoize=False)


def test_loading_runs_no_code_from_a_checkpoint(save_model, evaluate, home):
    folder = save_model()
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(f"open({str(home / 'ran')!r}, 'w')")
    assert evaluate("local/tiny").status == "error"
    assert not (home / "ran").exists()


def test_a_setting_that_cannot_be_honoured_is_refused(save_model, evaluate):
    save_model()
    log = evaluate("local/tiny", frequency_penalty=1.0)
    assert "cannot honour frequency_penalty" in log.error.message
    with pytest.raises(FatalError, match="beams: unknown setting"):
        get_model("local/tiny", beams=2)


def test_the_cache_does_not_outlive_the_weights(save_model, outputs):
    save_model(seed=0)
    before = outputs("local/tiny", cache=True, **GREEDY)
    save_model(seed=1)
    assert outputs("local/tiny", cache=True, **GREEDY) != before


def test_a_retry_is_refused_once_the_weights_change(save_model, evaluate, monkeypatch):
    save_model(seed=0)
    with monkeypatch.context() as patch:
        patch.setattr(Engine, "generate", lambda *_: torch.zeros(-1))
        failed = evaluate("local/tiny", max_tokens=2)
    assert failed.status == "error"
    save_model(seed=1)
    assert "has changed" in inspect_ai.eval_retry(failed.location)[0].error.message


def test_untuned_t5_translates_under_its_own_prefix_and_shows_a_lost_letter(translate, write_csv):
    data = write_csv([{"en": "The house is small."}, {"en": "My sister eats an egg."}], "en.csv")
    house, egg = translate("local/google-t5/t5-small", options={"data": data}).samples
    assert house.output.completion == "La maison est petite."
    assert "\ufffduf" in egg.output.completion
