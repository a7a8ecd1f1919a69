"""Adapters as other people save them, against PEFT's own greedy outputs."""

import copy

import pytest
import torch
from peft import (
    AutoPeftModelForCausalLM,
    IA3Config,
    LoraConfig,
    PeftModel,
    TrainableTokensConfig,
    get_peft_model,
)
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, BitsAndBytesConfig

from witbench.harness.errors import UserError
from witbench.harness.models.checkpoints import find_checkpoint
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.loading import load_model, load_sharing_base, load_tokenizer
from witbench.systems.engine.settings import Decoding, Request

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CPU = torch.device("cpu")
PROMPTS = ["Why did the [kettle] sing?", "What do you call a [stapler]?", "Who"]
NEW, TABLES = [400, 401], ["embed_tokens", "lm_head"]


def lora(*targets, **more):
    return LoraConfig(task_type="CAUSAL_LM", r=2, target_modules=["q_proj", *targets], **more)


@pytest.fixture
def tune(home, tokenizer):
    def save(base, config, new_tokens=(), name="tuned", rows=None, **saving):
        folder, own = home / "checkpoints" / name, copy.deepcopy(tokenizer)
        model = AutoModelForCausalLM.from_pretrained(base)
        torch.manual_seed(1)
        if own.add_tokens(list(new_tokens)):
            model.resize_token_embeddings(rows or len(own), mean_resizing=False)
            own.save_pretrained(folder)
        model = get_peft_model(model, copy.deepcopy(config))
        for weight in model.parameters():
            if weight.requires_grad:
                weight.data += 0.3 * torch.randn_like(weight)
        model.save_pretrained(folder, **saving)
        return folder

    return save


def ours(name, dtype=torch.float32):
    checkpoint = find_checkpoint(name)
    engine = Engine(load_sharing_base(checkpoint, CPU, dtype), load_tokenizer(checkpoint))
    requests = [Request(tuple(engine.tokenizer(text).input_ids), 0) for text in PROMPTS]
    return [d.tokens for d in engine.generate(requests, Decoding(temperature=0, max_new_tokens=8))]


def theirs(model, name):
    tokenizer, written = load_tokenizer(find_checkpoint(name)), []
    for text in PROMPTS:
        prompt = tokenizer(text, return_tensors="pt").input_ids
        tokens = model.eval().generate(input_ids=prompt, do_sample=False, max_new_tokens=8)
        written.append(tuple(tokens[0, prompt.shape[1] :].tolist()))
    return written


@pytest.mark.parametrize(
    "config",
    [
        lora("lm_head"),
        lora("embed_tokens"),
        lora(*TABLES, use_dora=True),
        lora("embed_tokens", ensure_weight_tying=True),
        lora(modules_to_save=["lm_head"]),
        lora(lora_bias=True),
        LoraConfig(
            task_type="CAUSAL_LM", target_modules=["up_proj"], modules_to_save=["self_attn"]
        ),
        lora(layer_replication=[(0, 2), (1, 2)]),
        IA3Config(task_type="CAUSAL_LM"),
    ],
)
def test_an_adapter_on_tied_weights_writes_what_it_does_in_peft(save_model, tune, config):
    folder = tune(save_model(tie_word_embeddings=True), config)
    assert ours("tuned") == theirs(AutoPeftModelForCausalLM.from_pretrained(folder), "tuned")


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(
    "config",
    [
        lora(),
        lora(*TABLES),
        lora("embed_tokens"),
        lora(modules_to_save=TABLES),
        lora(modules_to_save=["embed_tokens"]),
        lora(modules_to_save=["embed_tokens"], ensure_weight_tying=True),
        lora(trainable_token_indices=NEW),
        TrainableTokensConfig(task_type="CAUSAL_LM", token_indices=NEW),
    ],
)
def test_new_tokens_load_however_peft_saved_them(save_model, tune, config, tied):
    folder = tune(save_model(tie_word_embeddings=tied), config, ["[kettle]", "[stapler]"])
    assert ours("tuned") == theirs(AutoPeftModelForCausalLM.from_pretrained(folder), "tuned")


@pytest.mark.parametrize(
    ("config", "tied", "is_whole"),
    [
        (lora(modules_to_save=TABLES), False, True),
        (lora(trainable_token_indices=NEW), True, True),
        (lora(trainable_token_indices=dict.fromkeys(TABLES, NEW)), False, True),
        (lora(), False, False),
        (lora(*TABLES), False, False),
        (lora(modules_to_save=["lm_head"]), False, False),
        (lora(modules_to_save=["embed_tokens"]), False, True),
        (lora(trainable_token_indices=NEW[:1]), True, False),
    ],
)
def test_new_tokens_without_their_embeddings_are_refused(save_model, tune, config, tied, is_whole):
    base = save_model(tie_word_embeddings=tied)
    folder = tune(base, config, ["[kettle]", "[stapler]"], save_embedding_layers=False)
    if is_whole:
        assert ours("tuned") == theirs(AutoPeftModelForCausalLM.from_pretrained(folder), "tuned")
        assert all(ours("tuned", torch.bfloat16))
    else:
        with pytest.raises(UserError, match="embeddings are missing"):
            ours("tuned")


def test_a_padded_table_loads_but_not_without_its_tokenizer(save_model, tune):
    base = save_model()
    folder = tune(base, lora(), ["[kettle]"], rows=448)
    model = AutoModelForCausalLM.from_pretrained(base)
    model.resize_token_embeddings(448, mean_resizing=False)
    assert ours("tuned") == theirs(PeftModel.from_pretrained(model, folder), "tuned")
    for path in folder.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(UserError, match="has no tokenizer"):
        ours("tuned")


def test_a_token_with_no_row_matters_only_if_it_is_read(save_model, tune, tokenizer):
    base, padded = save_model(), copy.deepcopy(tokenizer)
    folder = tune(base, lora())
    before = ours("tuned")
    padded.add_special_tokens({"pad_token": "[PAD]"})
    padded.save_pretrained(folder)
    assert ours("tuned") == before
    padded.add_tokens(["[kettle]"])
    padded.save_pretrained(base)
    with pytest.raises(UserError, match=r"'\[kettle\]', for which the model has no embedding"):
        ours("tiny")


def test_new_tokens_leave_the_output_layer_of_mt5_alone(home, tiny_seq2seq, tokenizer):
    base, folder = home / "base", home / "tuned"
    model = tiny_seq2seq("mt5", len(tokenizer))
    head = model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight))
    model.save_pretrained(base)
    model, own = AutoModelForSeq2SeqLM.from_pretrained(base), copy.deepcopy(tokenizer)
    model.resize_token_embeddings(len(own) + own.add_tokens(["[kettle]"]), mean_resizing=False)
    model.lm_head.weight = torch.nn.Parameter(torch.cat([head, head[:1]]))
    get_peft_model(model, LoraConfig(target_modules=["q"])).save_pretrained(folder)
    own.save_pretrained(folder)
    loaded = load_model(find_checkpoint(str(folder)), CPU, torch.float32)
    assert torch.equal(loaded.lm_head.weight, model.lm_head.weight)
    assert torch.equal(loaded.shared.weight, model.shared.weight)


def test_a_method_that_the_engine_would_skip_is_refused(save_model, tune):
    tune(save_model(), lora(alora_invocation_tokens=[50]))
    with pytest.raises(UserError, match="activated LoRA"):
        ours("tuned", torch.bfloat16)


def test_an_adapter_is_not_merged_into_a_quantised_base(save_model, tune, home):
    base, four_bit = home / "quantised", BitsAndBytesConfig(load_in_4bit=True)
    whole = save_model(hidden_size=64, head_dim=16)
    model = AutoModelForCausalLM.from_pretrained(whole, quantization_config=four_bit)
    model.save_pretrained(base)
    load_tokenizer(find_checkpoint("tiny")).save_pretrained(base)
    folder = tune(base, lora("v_proj", "down_proj"))
    assert ours("tuned") == theirs(AutoPeftModelForCausalLM.from_pretrained(folder), "tuned")
    with pytest.raises(UserError, match="would round it away"):
        load_model(find_checkpoint("tuned"), CPU, torch.float32, as_base=True)


def test_a_base_for_qlora_is_merged_before_it_is_quantised(save_model, tune, home):
    folder = tune(save_model(hidden_size=64, head_dim=16), lora())
    AutoPeftModelForCausalLM.from_pretrained(folder).merge_and_unload().save_pretrained(home / "m")
    stacked, merged = (
        load_model(find_checkpoint(name), CPU, torch.float32, as_base=True, four_bit=True)
        for name in ("tuned", str(home / "m"))
    )
    torch.testing.assert_close(stacked.state_dict(), merged.state_dict(), rtol=0, atol=0)
    assert sorted(path.name for path in folder.parent.iterdir()) == ["tiny", "tuned"]
