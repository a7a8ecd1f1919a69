"""Prompts, ends of turn and reasoning, on models that write a fixed chain of words."""

import json

import pytest
import torch
from inspect_ai.model import ContentReasoning
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

from witbench.harness.errors import UserError
from witbench.systems.engine.reasoning import split_reasoning
from witbench.systems.local.chat_template import ChatTemplate
from witbench.systems.local.prompts import Prompter

WORDS = "<unk> <s> </s> user bot system why so steam rose extra words hmm well analysis final"
CHAT = (
    "{% for m in messages %}<go> {{ m.role }} {{ m.content }} <end> {% endfor %}"
    "{% if add_generation_prompt %}<go> bot{% endif %}"
)
THINKING = CHAT.replace(
    "> bot", "> bot <think>{% if enable_thinking is false %} </think>{% endif %}"
)


def word_tokenizer(template=None, special=(), plain=(), ends="<s> $A"):
    core = Tokenizer(models.WordLevel({w: n for n, w in enumerate(WORDS.split())}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    core.post_processor = processors.TemplateProcessing(
        ends, special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    made = PreTrainedTokenizerFast(
        tokenizer_object=core, unk_token="<unk>", bos_token="<s>", eos_token="</s>"
    )
    made.add_tokens(["<go>", "<end>", *special], special_tokens=True)
    made.add_tokens(list(plain))
    made.chat_template = template
    return made


@pytest.fixture
def scripted(home, tiny_model):
    """Saves a model that follows each word of a chain with the next."""

    def save(chain, tokenizer):
        model = tiny_model(vocab_size=len(tokenizer)).requires_grad_(False)
        for layer in model.model.layers:
            layer.self_attn.o_proj.weight.zero_()
            layer.mlp.down_proj.weight.zero_()
        model.model.embed_tokens.weight.copy_(torch.eye(len(tokenizer), 32))
        ids = tokenizer.convert_tokens_to_ids(chain.split())
        model.lm_head.weight.zero_()[ids[1:], ids[:-1]] = 10
        for part in (model, tokenizer):
            part.save_pretrained(home / "checkpoints" / "chat")
        return home / "checkpoints" / "chat"

    return save


@pytest.fixture
def reply(evaluate):
    def run(name="chat", max_tokens=12, stop_seqs=None, **model_args):
        settings = {"max_tokens": max_tokens, "stop_seqs": stop_seqs, "temperature": 0}
        log = evaluate(f"local/{name}", limit=1, model_args=model_args, **settings)
        assert log.status == "success", log.error
        return log.samples[0].output

    return run


@pytest.mark.parametrize(
    ("stop", "expected"),
    [
        ("<end>", "steam rose"),
        ("rose <end>", "steam"),
        ("<end> hmm", "steam rose extra words"),
    ],
)
def test_a_special_token_works_in_a_stop_string(scripted, reply, stop, expected):
    scripted("bot steam rose <end> extra words </s>", word_tokenizer())
    assert reply(prompt="{setup} bot", stop_seqs=[stop]).completion.split() == expected.split()


def test_a_turn_ends_where_only_the_template_says(scripted, reply):
    scripted("bot steam rose <end> extra words </s>", word_tokenizer(CHAT))
    output = reply()
    assert (output.completion, output.usage.output_tokens) == ("steam rose", 3)


@pytest.mark.parametrize(
    ("turn", "end"),
    [
        ("{{ m.content }}<end></s>", "<end>"),
        ("{{ m.content }}<|no_token|>\n", "<|no_token|>"),
        ("<go>{{ m.role }} {{ m.content }}", "<go>"),
        ("### {{ m.role }}:\n{{ m.content }}\n\n", "\n### user:"),
        ("{{ m.content }} ", None),
    ],
)
def test_the_end_of_a_turn_is_read_from_the_template(turn, end):
    template = "{% for m in messages %}" + turn + "{% endfor %}"
    assert ChatTemplate(word_tokenizer(template), {}).end_of_turn == end


def test_a_turn_ends_where_only_the_adapters_folder_says(scripted, save_adapter, reply):
    tokenizer = word_tokenizer()
    folder = save_adapter("tuned", scripted("bot steam rose <end> extra </s>", tokenizer))
    weights = folder / "adapter_model.safetensors"
    save_file({name: 0 * weight for name, weight in load_file(weights).items()}, weights)
    assert reply("tuned", prompt="{setup} bot").completion == "steam rose extra"
    (folder / "chat_template.jinja").write_text(CHAT)
    assert reply("tuned").completion == "steam rose"
    ends = {"eos_token_id": tokenizer.convert_tokens_to_ids(["rose"])}
    (folder / "generation_config.json").write_text(json.dumps(ends))
    assert reply("tuned", prompt="{setup} bot").completion == "steam"


def test_only_a_seq2seq_prompt_keeps_the_end_token_that_its_tokenizer_appends():
    tokenizer = word_tokenizer(ends="<s> $A </s>")

    def prompt(text, is_seq2seq=False):
        return tokenizer.decode(Prompter(tokenizer, "plain", is_seq2seq).encode_text(text))

    assert [prompt(text) for text in ("why", "why </s>", "")] == ["<s> why", "<s> why </s>", "<s>"]
    assert prompt("why", is_seq2seq=True) == "<s> why </s>"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("", "system=A;system=B;user=C;"),
        ("{% if m.role == 'system' and not loop.first %}{{ raise_exception('No') }}{% endif %}",
         "system=A\n\nB;user=C;"),
        ("{% if m.role == 'system' %}{{ raise_exception('No') }}{% endif %}", "user=A\n\nB\n\nC;"),
        ("{% if m.role == 'system' %}{% continue %}{% endif %}", "user=A\n\nB\n\nC;"),
    ],
)  # fmt: skip
def test_system_text_goes_where_the_template_takes_it(rule, expected):
    template = "{% for m in messages %}" + rule + "{{ m.role }}={{ m.content }};{% endfor %}"
    said = [("system", "A"), ("system", "B"), ("user", "C")]
    turns = [{"role": role, "content": text} for role, text in said]
    assert ChatTemplate(word_tokenizer(template), {}).prompt(turns) == expected


@pytest.mark.parametrize("kind", ["special", "plain"])
@pytest.mark.parametrize("template", [CHAT, THINKING])
def test_reasoning_is_kept_apart_from_the_answer(scripted, reply, capsys, kind, template):
    tokenizer = word_tokenizer(template, **{kind: ["<think>", "</think>"]})
    scripted("bot <think> hmm well </think> steam rose </s>", tokenizer)
    output = reply(stop_seqs=["well"])
    assert output.completion == "steam rose"
    assert output.message.content[0] == ContentReasoning(reasoning="hmm well")
    assert reply(max_tokens=2).completion == ""
    assert "used up its tokens on reasoning" in capsys.readouterr().err


def test_reasoning_in_channels_is_not_the_answer(scripted, reply):
    marks = ["<|channel>", "<channel|>"]
    scripted(
        "bot <|channel> thought hmm <channel|> steam </s>", word_tokenizer(None, marks, ["thought"])
    )
    assert reply(prompt="{setup} bot").completion == "steam"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" I think so.\n", ("", " I think so.\n")),
        ("[THINK]Hmm.[/THINK]Steam.", ("Hmm.", "Steam.")),
        ("Hmm.\n</think>\n\nSteam.", ("Hmm.", "Steam.")),
        ("<think>\n\n</think>\n\nSteam.", ("", "Steam.")),
        ("<|channel|>analysis Hmm.<|channel|>final<|message|>Steam.", ("Hmm.", "Steam.")),
        ("<|channel|>final<|message|>Steam.", ("", "Steam.")),
    ],
)
def test_reasoning_is_known_by_its_marks(text, expected):
    assert split_reasoning(text, opened=False) == expected


def test_a_templates_options_are_honoured_or_refused(scripted, reply):
    tokenizer = word_tokenizer(THINKING, plain=["<think>", "</think>"])
    scripted("<think> hmm well </think> steam rose </s>", tokenizer)
    for options in (
        {"enable_thinking": False},
        {"chat_template_kwargs": {"enable_thinking": False}},
    ):
        assert reply(max_tokens=2, **options).completion == "steam rose"
    with pytest.raises(UserError, match="no option `reasoning_effort`"):
        ChatTemplate(tokenizer, {"reasoning_effort": "low"})
    with pytest.raises(UserError, match="the prompt uses none"):
        Prompter(tokenizer, "plain", template_options={"enable_thinking": False})


def test_an_answer_that_is_continued_is_past_its_reasoning():
    tokenizer = word_tokenizer(THINKING, plain=["<think>", "</think>"])
    turns = [{"role": "user", "content": "why"}, {"role": "assistant", "content": "steam"}]
    prompt = tokenizer.decode(Prompter(tokenizer, "chat").encode(turns))
    assert prompt.endswith("bot <think> </think> steam")


def test_reasoning_that_uses_up_the_default_limit_is_no_score(scripted, evaluate, witbench):
    scripted("bot <think> hmm well hmm", word_tokenizer(CHAT, plain=["<think>", "</think>"]))
    given = {"options": {"scorers": "unfinished"}, "limit": 1, "temperature": 0}
    usual, chosen = (evaluate("local/chat", **given, **own) for own in ({}, {"max_tokens": 3}))
    (board,) = json.loads(witbench("leaderboard", "--no-controls", "--json")[1])["boards"]
    unfit, scored = sorted(board["rows"], key=lambda row: "max_tokens" in row["system"])
    assert not unfit["figures"] and "default token limit on 1 of 1" in unfit["note"]
    assert scored["figures"] and not scored["note"]
    status, _, errors = witbench("compare", usual.location, chosen.location)
    assert status == 2 and "raise `max_tokens`" in errors
