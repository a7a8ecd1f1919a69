"""Seconds for the whole `inspect eval` command: `local/` against Inspect's own `hf/` provider."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from inspect_ai.log import read_eval_log

from witbench.harness.devices import pick_device, pick_dtype


def timed(arguments):
    """The seconds that the command took, and the tokens that it generated."""
    with tempfile.TemporaryDirectory() as logs:
        line = [Path(sys.executable).with_name("inspect"), "eval", "witbench/punchline", *arguments]
        started = time.perf_counter()
        subprocess.run([*line, "--log-dir", logs], check=True, capture_output=True)
        seconds = time.perf_counter() - started
        log = read_eval_log(next(Path(logs).glob("*.eval")), header_only=True)
    if log.status != "success":
        raise SystemExit(log.error.message)
    return seconds, sum(usage.output_tokens for usage in log.stats.model_usage.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--data", default="starter")
    parser.add_argument("--items", default="256")
    parser.add_argument("--max-tokens", default="32")
    parser.add_argument("--scorers", help="the task's own by default; `none` times generation")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    dtype = str(pick_dtype(pick_device())).removeprefix("torch.")
    common = ["-T", f"data={options.data}", "--limit", options.items, "-M", f"dtype={dtype}"]
    common += ["--max-tokens", options.max_tokens, "--temperature", "1"]
    common += ["-T", f"scorers={options.scorers}"] if options.scorers else []
    times = {"local": [], "hf": []}
    for _ in range(options.rounds):
        for provider, seen in times.items():
            seconds, tokens = timed(["--model", f"{provider}/{options.model}", *common])
            seen.append(seconds)
            print(f"{provider}/: {seconds:.1f} s, {tokens} tokens reported", flush=True)
    ours, theirs = map(statistics.median, times.values())
    print(f"{options.model}, {options.items} items, {dtype}")
    print(f"local/ {ours:.1f} s, hf/ {theirs:.1f} s, ratio {theirs / ours:.2f}")


if __name__ == "__main__":
    main()
