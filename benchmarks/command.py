"""Seconds for whole commands that generate, against lm-eval."""

import json
import os
import tempfile
from functools import partial
from pathlib import Path

import torch
from inspect_ai.log import read_eval_log
from peft import LoraConfig, get_peft_model
from timing import SMOLLM, main, program
from transformers import AutoModelForCausalLM

from witbench.harness.data.corpora import select_jokes
from witbench.harness.models.devices import pick_device, pick_dtype
from witbench.tasks.punchline import to_items

DEVICE = pick_device()
DTYPE = str(pick_dtype(DEVICE)).removeprefix("torch.")
MAX_TOKENS = 32


def inspect_eval(scaled):
    items = scaled(256)
    return None, {
        "witbench": partial(_inspect, [f"local/{SMOLLM}"], items),
        "lm-eval": partial(_lm_eval, [""], items),
    }


def five_adapters(scaled):
    adapters, items = [_adapter(seed) for seed in range(5)], scaled(64)
    return None, {
        "witbench": partial(_inspect, [f"local/{folder}" for folder in adapters], items),
        "lm-eval": partial(_lm_eval, [f",peft={folder}" for folder in adapters], items),
    }


def second_board(scaled):
    """The first board runs the controls, and the second has one new system beside them."""
    items, homes = scaled(150), []

    def board(*systems):
        task = f'{{ name = "punchline", limit = {items} }}'
        Path("suite.toml").write_text(f"tasks = [{task}]\nsystems = {json.dumps(systems)}")
        program("witbench", "run", "suite.toml", env=os.environ | {"WITBENCH_HOME": homes[-1]})

    def first():
        homes.append(tempfile.mkdtemp(dir=Path.cwd()))
        board(old)

    old, new = f"local/{SMOLLM}", f"local/{SMOLLM.removesuffix('-Instruct')}"
    alone = ("inspect", "eval", "witbench/punchline", "--model", new, "--limit", items)
    return None, {
        "first board": first,
        "second board": partial(board, old, new),
        "its new system alone": partial(program, *alone),
    }


def _adapter(seed):
    torch.manual_seed(seed)
    model = get_peft_model(
        AutoModelForCausalLM.from_pretrained(SMOLLM), LoraConfig(r=2, target_modules="all-linear")
    )
    for name, weight in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.002)
    model.save_pretrained(folder := Path(f"adapter-{seed}").resolve(), save_embedding_layers=False)
    return folder


def _inspect(models, items):
    logs = Path(tempfile.mkdtemp(dir="."))
    program(
        *("inspect", "eval", "witbench/punchline", "--model", ",".join(models), "--limit", items),
        *("-T", "scorers=none", "-M", f"dtype={DTYPE}", "--log-dir", logs, "--max-tasks", 1),
        *("--max-tokens", MAX_TOKENS, "--temperature", 1),
    )
    for log in (read_eval_log(path, header_only=True) for path in logs.glob("*.eval")):
        if log.status != "success":
            raise SystemExit(log.error.message)


def _lm_eval(variants, items):
    prompts = [{"q": i.instruction} for i in to_items(select_jokes("starter", None).jokes[:items])]
    Path("prompts.jsonl").write_text("\n".join(map(json.dumps, prompts)))
    sampling = {"do_sample": True, "temperature": 1.0, "top_k": 0, "max_gen_toks": MAX_TOKENS}
    task = {
        "task": "punchline",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "prompts.jsonl"}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "{{q}}",
        "doc_to_target": "none",
        "generation_kwargs": {"until": [], **sampling},
        "metric_list": [{"metric": "exact_match"}],
    }
    Path("punchline.yaml").write_text(json.dumps(task))
    for variant in variants:
        program(
            *("lm_eval", "--model", "hf", "--tasks", "punchline.yaml", "--apply_chat_template"),
            *("--model_args", f"pretrained={SMOLLM},dtype={DTYPE}{variant}"),
            *("--batch_size", 128, "--device", DEVICE),
            # Or `datasets` would report the use of its JSON reader to its makers.
            env=os.environ | {"HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_DATASETS_OFFLINE": "1"},
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(__doc__, {row.__name__: row for row in (inspect_eval, five_adapters, second_board)})
