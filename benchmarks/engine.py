"""Generated tokens a second, loading left out: the engine against its peers."""

import json
import os
import tempfile
from functools import partial
from pathlib import Path

import inspect_ai
import torch
from timing import SMOLLM, SelfTimed, main, program

from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.puns import select_puns
from witbench.harness.items import Kind
from witbench.harness.models.checkpoints import find_checkpoint
from witbench.harness.models.devices import pick_device, pick_dtype
from witbench.harness.models.process import tune_process
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.loading import load_model, load_tokenizer
from witbench.systems.engine.settings import Decoding, Request
from witbench.systems.local.prompts import CHAT, LEAD_IN, Prompter
from witbench.systems.three_step import joined, three_step
from witbench.tasks import punchline, topical_ru, wordplay

DEVICE = pick_device()
DTYPE = pick_dtype(DEVICE)
DTYPE_NAME = str(DTYPE).removeprefix("torch.")
PEER_BATCH, T5_PEER_BATCH = 128, 32


def punchlines(scaled):
    model, prompts, decoding = _setups(SMOLLM, scaled(256))
    contenders = _against_generate(model, prompts, decoding)
    if vllm := os.environ.get("WITBENCH_VLLM"):
        contenders["vLLM"] = partial(_with_vllm, Path(vllm), model, prompts, decoding)
    return "tokens", contenders


def best_of_100(scaled):
    model, prompts, decoding = _setups(SMOLLM, scaled(2))
    return "tokens", _against_generate(model, [p for p in prompts for _ in range(100)], decoding)


def russian(scaled):
    jokes = select_jokes("starter", None, Kind.TOPICAL_JOKE).jokes
    items = topical_ru.to_items(jokes, system=topical_ru.SYSTEM_PROMPT)[: scaled(48)]
    model, decoding = find_checkpoint(SMOLLM), Decoding(top_p=0.8, max_new_tokens=64)
    return "tokens", _against_generate(model, _encoded(model, items), decoding)


def gpt2(scaled):
    return "tokens", _against_generate(*_setups("openai-community/gpt2", scaled(256)))


def t5(scaled):
    model = find_checkpoint("google-t5/t5-small")
    puns, tokenizer = select_puns("starter", None, "fr").puns[: scaled(150)], load_tokenizer(model)
    prompts = [tuple(tokenizer.encode(f"translate English to French: {p.source}")) for p in puns]
    decoding = Decoding(temperature=0, max_new_tokens=128)
    contenders = _against_generate(model, prompts, decoding, batch=T5_PEER_BATCH)
    return "tokens", contenders | {"CTranslate2": _ctranslate2(model, prompts, decoding)}


def three_steps(scaled):
    """The solver runs inside Inspect and writes its log. Both sides load their three models."""
    model, count = find_checkpoint("t5-small-3step"), scaled(150)
    decoding = Decoding(temperature=0, max_new_tokens=wordplay.WORDPLAY.decoding["max_tokens"])

    def ours():
        with tempfile.TemporaryDirectory() as logs:
            task = {"task_args": {"scorers": "none"}, "limit": count, "solver": three_step()}
            (log,) = inspect_ai.eval(
                "witbench/wordplay", f"local/{model.name}", log_dir=logs, display="none", **task
            )
            assert log.status == "success"

    def theirs():
        puns = [{"source": pun.source} for pun in select_puns("starter", None, "fr").puns[:count]]
        for step, checkpoint in model.steps.items():
            tokenizer, stock = load_tokenizer(checkpoint), load_model(checkpoint, DEVICE, DTYPE)
            template = model.manifest.prompt if step == "translation" else "{source}"
            prompts = [tuple(tokenizer.encode(joined(template, pun))) for pun in puns]
            rows = _with_generate(stock, tokenizer.eos_token_id, prompts, decoding, T5_PEER_BATCH)
            by_prompt = dict(rows)
            for pun, prompt in zip(puns, prompts, strict=True):
                pun[step] = tokenizer.decode(by_prompt[prompt], skip_special_tokens=True)

    return None, {"witbench": ours, "generate": theirs}


def _setups(name, count):
    model, items = find_checkpoint(name), punchline.to_items(select_jokes("starter", None).jokes)
    return model, _encoded(model, items[:count]), Decoding(max_new_tokens=32)


def _encoded(model, items):
    tokenizer = load_tokenizer(model)
    prompter = Prompter(tokenizer, CHAT if tokenizer.chat_template else LEAD_IN)
    return list(map(prompter.encode_item, items))


def _against_generate(model, prompts, decoding, batch=PEER_BATCH):
    tokenizer = load_tokenizer(model)
    engine = Engine(load_model(model, DEVICE, DTYPE), tokenizer)
    requests = [Request(prompt, seed) for seed, prompt in enumerate(prompts)]
    stock, end = load_model(model, DEVICE, DTYPE), tokenizer.eos_token_id
    return {
        "witbench": lambda: sum(len(done.tokens) for done in engine.generate(requests, decoding)),
        "generate": lambda: sum(
            len(tokens) for _, tokens in _with_generate(stock, end, prompts, decoding, batch)
        ),
    }


def _with_generate(model, end, prompts, decoding, batch_size):
    """Each prompt with its tokens up to its end. They are sorted by length, to spare padding."""
    prompts = sorted(prompts, key=len)
    sampling = {"do_sample": True, "temperature": 1.0, "top_k": 0, "top_p": decoding.top_p}
    for start in range(0, len(prompts), batch_size):
        batch = prompts[start : start + batch_size]
        gaps = [len(batch[-1]) - len(prompt) for prompt in batch]
        ids = [[end] * gap + list(prompt) for gap, prompt in zip(gaps, batch, strict=True)]
        mask = [[0] * gap + [1] * (len(batch[-1]) - gap) for gap in gaps]
        rows = model.generate(
            torch.tensor(ids, device=DEVICE),
            attention_mask=torch.tensor(mask, device=DEVICE),
            max_new_tokens=decoding.max_new_tokens,
            pad_token_id=end,
            **(sampling if decoding.temperature else {}),
        )[:, 1 if model.config.is_encoder_decoder else len(batch[-1]) :].tolist()
        for prompt, row in zip(batch, rows, strict=True):
            yield prompt, row[: row.index(end) + 1] if end in row else row


def _with_vllm(vllm, model, prompts, decoding):
    with tempfile.NamedTemporaryFile("w+") as file:
        job = [str(model.folder), DTYPE_NAME, prompts, decoding.max_new_tokens]
        Path(file.name).write_text(json.dumps(job))
        program(vllm.with_name("python"), "-P", Path(__file__).with_name("vllm_peer.py"), file.name)
        return SelfTimed(*json.loads(Path(file.name).read_text()))


def _ctranslate2(model, prompts, decoding):
    import ctranslate2

    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(str(model.folder)).convert(folder, force=True)
        translator = ctranslate2.Translator(
            folder, DEVICE.type, compute_type=DTYPE_NAME, intra_threads=torch.get_num_threads()
        )
    sources = list(map(load_tokenizer(model).convert_ids_to_tokens, prompts))
    settings = {"beam_size": 1, "max_decoding_length": decoding.max_new_tokens}
    return lambda: sum(
        len(done.hypotheses[0])
        for done in translator.translate_batch(
            sources, max_batch_size=PEER_BATCH, return_end_token=True, **settings
        )
    )


if __name__ == "__main__":
    # It holds for the whole process, so the peers within it gain from it too.
    tune_process()
    rows = (punchlines, best_of_100, russian, gpt2, t5, three_steps)
    main(__doc__, {row.__name__: row for row in rows})
