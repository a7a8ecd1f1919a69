"""Generated tokens a second: the engine against transformers' batched `generate`, side by side."""

import argparse
import statistics
import time

import torch

from witbench.harness.corpora import select_jokes
from witbench.harness.devices import pick_device, pick_dtype
from witbench.systems.checkpoints import find_checkpoint
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.loading import load_model, load_tokenizer
from witbench.systems.engine.settings import Decoding, Request
from witbench.systems.prompts import CHAT, PLAIN, Prompter
from witbench.tasks.punchline import to_items


def with_engine(engine, prompts, max_tokens):
    requests = [Request(prompt, seed) for seed, prompt in enumerate(prompts)]
    done = engine.generate(requests, Decoding(max_new_tokens=max_tokens))
    return sum(len(completion.tokens) for completion in done)


def with_generate(model, end, prompts, max_tokens, batch_size):
    """Sorted by length, to spare it padding. Tokens after a row's end do not count."""
    prompts, generated = sorted(prompts, key=len), 0
    for start in range(0, len(prompts), batch_size):
        batch = prompts[start : start + batch_size]
        gaps = [len(batch[-1]) - len(prompt) for prompt in batch]
        ids = [[end] * gap + list(prompt) for gap, prompt in zip(gaps, batch, strict=True)]
        mask = [[0] * gap + [1] * (len(batch[-1]) - gap) for gap in gaps]
        rows = model.generate(
            torch.tensor(ids, device=model.device),
            attention_mask=torch.tensor(mask, device=model.device),
            do_sample=True,
            temperature=1.0,
            top_k=0,
            top_p=1.0,
            max_new_tokens=max_tokens,
            pad_token_id=end,
        )[:, len(batch[-1]) :].tolist()
        generated += sum(row.index(end) + 1 if end in row else len(row) for row in rows)
    return generated


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--data", default="starter")
    parser.add_argument("--items", type=int, default=256)
    parser.add_argument("--max-tokens", type=int, default=32)
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[64, 128])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--dtype")
    options = parser.parse_args()

    checkpoint, device = find_checkpoint(options.model), pick_device()
    tokenizer, dtype = load_tokenizer(checkpoint), pick_dtype(device, options.dtype)
    prompter = Prompter(tokenizer, CHAT if tokenizer.chat_template else PLAIN)
    items = to_items(select_jokes(options.data, None).jokes[: options.items])
    prompts = [prompter.encode([{"role": "user", "content": i.instruction}], i) for i in items]
    engine = Engine(load_model(checkpoint, device, dtype), tokenizer)
    stock, end = load_model(checkpoint, device, dtype), tokenizer.eos_token_id

    contenders = {"witbench": lambda: with_engine(engine, prompts, options.max_tokens)}
    for size in options.batch_sizes:
        contenders[f"generate, batch {size}"] = lambda size=size: with_generate(
            stock, end, prompts, options.max_tokens, size
        )
    rates = {name: [] for name in contenders}
    for _ in range(options.rounds):
        for name, run in contenders.items():
            started = time.perf_counter()
            rates[name].append(run() / (time.perf_counter() - started))

    print(f"{options.model}, {len(prompts)} items, {dtype}, {device}")
    for name, seen in rates.items():
        print(f"{name}: {statistics.median(seen):.0f} tokens/s ({min(seen):.0f}–{max(seen):.0f})")
    ours, *peers = map(statistics.median, rates.values())
    print(f"ratio to the fastest peer: {ours / max(peers):.2f}")


if __name__ == "__main__":
    main()
