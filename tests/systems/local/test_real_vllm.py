"""Opt in with WITBENCH_TEST_VLLM=/path/to/bin/vllm. It starts one real server."""

import os

import psutil
import pytest
from safetensors.torch import load_file, save_file

from witbench.harness.inspect_glue import FatalError
from witbench.harness.models import base_cache
from witbench.systems.local import backends

VLLM = os.environ.get("WITBENCH_TEST_VLLM")
pytestmark = pytest.mark.skipif(not VLLM, reason="set WITBENCH_TEST_VLLM to the vllm program")

SMALL = "--enforce-eager --max-num-seqs 16 --max-num-batched-tokens 256"


def test_a_real_server_writes_what_the_built_in_engine_does(
    save_model, save_adapter, outputs, monkeypatch
):
    monkeypatch.setenv("WITBENCH_VLLM", VLLM)
    # A GPU's adapter kernels take no float32, and only float32 agrees token for token.
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("VLLM_CPU_KVCACHE_SPACE", "1")
    monkeypatch.setenv("VLLM_CPU_OMP_THREADS_BIND", "nobind")
    servers, start = [], backends.StartedServer
    monkeypatch.setattr(
        backends, "StartedServer", lambda *given: servers.append(start(*given)) or servers[-1]
    )
    base = save_model(hidden_size=128, head_dim=32)
    weights = save_adapter("tuned", base) / "adapter_model.safetensors"

    def greedy(name, **where):
        arguments = {"repetition_penalty": 1.3, "min_new_tokens": 3, **where}
        return outputs(f"local/{name}", temperature=0, max_tokens=12, model_args=arguments)

    built_in, started = {"dtype": "float32"}, {"dtype": "float32", "vllm_args": SMALL}
    plain, first = greedy("tiny", **built_in), greedy("tuned", **built_in)
    original = weights.read_bytes()
    save_file({name: weight * 2 for name, weight in load_file(weights).items()}, weights)
    second = greedy("tuned", **built_in)
    assert plain != first != second

    try:
        assert greedy("tuned", **started) == second
        weights.write_bytes(original)
        assert greedy("tuned", **started) == first
        (server,) = servers
        workers = psutil.Process().children(recursive=True)

        monkeypatch.setenv("VLLM_API_KEY", server._key)
        assert greedy("tuned", base_url=server.url) == first
        assert greedy("tiny", base_url=server.url) == plain
        once, again, other = (
            outputs("local/tuned", seed=seed, max_tokens=8, model_args={"base_url": server.url})
            for seed in (1, 1, 2)
        )
        assert once == again != other
        save_model(hidden_size=128, head_dim=32, seed=1)
        with pytest.raises(FatalError, match="not known to be the present weights"):
            greedy("tiny", base_url=server.url)
    finally:
        base_cache.release()
        for server in servers:
            server.stop()
    assert len(workers) > 2
    _, left = psutil.wait_procs(workers, timeout=10)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)
