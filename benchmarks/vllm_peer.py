"""Run by vLLM's own Python. It replaces the job in the given file with its tokens and seconds."""

import json
import os
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    os.environ |= {"VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": "127.0.0.1"}
    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "VLLM_CPU_KVCACHE_SPACE": "2"}
    os.environ.setdefault("VLLM_CPU_OMP_THREADS_BIND", f"0-{os.cpu_count() - 1}")
    from vllm import LLM, SamplingParams

    path = Path(sys.argv[1])
    folder, dtype, prompts, max_tokens = json.loads(path.read_text())
    model = LLM(
        folder,
        dtype=dtype,
        enforce_eager=True,
        max_model_len=512,
        max_num_seqs=256,
        generation_config="vllm",
    )
    sampling = SamplingParams(temperature=1, max_tokens=max_tokens)
    model.generate([{"prompt_token_ids": [1, 2, 3]}], sampling)
    started = time.perf_counter()
    done = model.generate([{"prompt_token_ids": prompt} for prompt in prompts], sampling)
    seconds = time.perf_counter() - started
    path.write_text(json.dumps([sum(len(each.outputs[0].token_ids) for each in done), seconds]))
