"""Generated tokens a second, loading left out: the engine against its peers.

witbench runs in the machine's default dtype, and also in float32 where that is another, since
CTranslate2 has no 16-bit kernels for a CPU.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import inspect_ai
import peers
import torch
from inspect_ai.model import get_model
from timing import SMOLLM, main

from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.puns import select_puns
from witbench.harness.items import Kind
from witbench.harness.models.checkpoints import find_checkpoint
from witbench.harness.models.devices import DTYPES, pick_device, pick_dtype
from witbench.harness.models.process import tune_process
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.loading import load_model, load_tokenizer
from witbench.systems.engine.settings import Decoding, Request
from witbench.systems.local.prompts import CHAT, LEAD_IN, Prompter
from witbench.systems.three_step import joined, three_step
from witbench.tasks import punchline, topical_ru, wordplay

DEVICE = pick_device()
DTYPE = str(pick_dtype(DEVICE)).removeprefix("torch.")
PEER_DTYPE = "float32" if DEVICE.type == "cpu" else DTYPE
OWN_DTYPES = list(dict.fromkeys([DTYPE, PEER_DTYPE]))


def punchlines(scaled):
    """witbench runs through Inspect, and its time includes building the task and the log."""
    model, prompts, decoding = _setups(SMOLLM, scaled(256))
    contenders = {f"witbench {dtype}": _in_inspect(dtype, len(prompts)) for dtype in OWN_DTYPES}
    for name, run in {
        f"CTranslate2 {PEER_DTYPE}": peers.ctranslate(model, DEVICE, PEER_DTYPE),
        "CTranslate2 int8": peers.ctranslate(model, DEVICE, "int8"),
    }.items():
        contenders[name] = partial(_count_tokens, run, prompts, decoding)
    if vllm := os.environ.get("WITBENCH_VLLM"):
        contenders["vLLM"] = partial(peers.time_vllm, Path(vllm), model, DTYPE, prompts, decoding)
    return "tokens", contenders


def best_of_100(scaled):
    model, prompts, decoding = _setups(SMOLLM, scaled(2))
    return _engine_row(model, [prompt for prompt in prompts for _ in range(100)], decoding)


def russian(scaled):
    jokes = select_jokes("starter", None, Kind.TOPICAL_JOKE).jokes
    items = topical_ru.to_items(jokes, system=topical_ru.SYSTEM_PROMPT)[: scaled(48)]
    model = find_checkpoint(SMOLLM)
    return _engine_row(model, _encoded(model, items), Decoding(top_p=0.8, max_new_tokens=64))


def gpt2(scaled):
    return _engine_row(*_setups("openai-community/gpt2", scaled(256)))


def t5(scaled):
    model = find_checkpoint("google-t5/t5-small")
    puns, tokenizer = select_puns("starter", None, "fr").puns[: scaled(150)], load_tokenizer(model)
    prompts = [tuple(tokenizer.encode(f"translate English to French: {p.source}")) for p in puns]
    return _engine_row(model, prompts, Decoding(temperature=0, max_new_tokens=128))


def three_steps(scaled):
    """The solver runs inside Inspect and writes its log. Both sides load their three models."""
    model, count = find_checkpoint("t5-small-3step"), scaled(150)
    decoding = Decoding(temperature=0, max_new_tokens=wordplay.WORDPLAY.decoding["max_tokens"])

    def ours():
        _evaluate("wordplay", f"local/{model.name}", limit=count, solver=three_step())

    def theirs():
        puns = [{"source": pun.source} for pun in select_puns("starter", None, "fr").puns[:count]]
        for step, checkpoint in model.steps.items():
            tokenizer = load_tokenizer(checkpoint)
            template = model.manifest.prompt if step == "translation" else "{source}"
            prompts = [tuple(tokenizer.encode(joined(template, pun))) for pun in puns]
            rows = peers.generate(checkpoint, DEVICE, DTYPES[DTYPE])(prompts, decoding)
            for pun, row in zip(puns, rows, strict=True):
                pun[step] = tokenizer.decode(row, skip_special_tokens=True)

    return None, {"witbench": ours, "generate": theirs}


def _setups(name, count):
    model, items = find_checkpoint(name), punchline.to_items(select_jokes("starter", None).jokes)
    return model, _encoded(model, items[:count]), Decoding(max_new_tokens=32)


def _encoded(model, items):
    tokenizer = load_tokenizer(model)
    prompter = Prompter(tokenizer, CHAT if tokenizer.chat_template else LEAD_IN)
    return list(map(prompter.encode_item, items))


def _evaluate(task, model, **options):
    with tempfile.TemporaryDirectory() as logs:
        options |= {"task_args": {"scorers": "none"}, "log_dir": logs, "display": "none"}
        (log,) = inspect_ai.eval(f"witbench/{task}", model, **options)
    if log.status != "success":
        raise SystemExit(log.error.message)
    return sum(usage.output_tokens for usage in log.stats.model_usage.values())


def _in_inspect(dtype, count):
    model = get_model(f"local/{SMOLLM}", dtype=dtype)
    model.api.stay_loaded()
    run = partial(_evaluate, "punchline", model, max_tokens=32, temperature=1)
    run(limit=1)
    return partial(run, limit=count)


def _engine_row(model, prompts, decoding):
    def ours(engine):
        requests = [Request(prompt, seed) for seed, prompt in enumerate(prompts)]
        return sum(len(done.tokens) for done in engine.generate(requests, decoding))

    contenders = {
        f"witbench {dtype}": partial(
            ours, Engine(load_model(model, DEVICE, DTYPES[dtype]), load_tokenizer(model))
        )
        for dtype in OWN_DTYPES
    }
    peer = partial(_count_tokens, peers.ctranslate(model, DEVICE, PEER_DTYPE), prompts, decoding)
    return "tokens", contenders | {f"CTranslate2 {PEER_DTYPE}": peer}


@torch.inference_mode()
def _count_tokens(run, prompts, decoding):
    return sum(map(len, run(prompts, decoding)))


if __name__ == "__main__":
    # It holds for the whole process, so the peers within it gain from it too.
    tune_process()
    rows = (punchlines, best_of_100, russian, gpt2, t5, three_steps)
    main(__doc__, {row.__name__: row for row in rows})
