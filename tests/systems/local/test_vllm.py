"""`local/` against a stand-in for vLLM. test_real_vllm.py has the real one."""

import json
import runpy
import subprocess
import sys
import threading
import time
from importlib.metadata import version
from pathlib import Path

import inspect_ai
import psutil
import pytest
import torch
from inspect_ai.model import GenerateConfig, get_model
from safetensors.torch import load_file, save_file

from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import FatalError
from witbench.harness.models import base_cache, devices
from witbench.harness.models.checkpoints import Checkpoint, find_checkpoint
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.vllm_client import Server, served_name

SCRIPT = Path(__file__).with_name("vllm_stand_in.py")
StandIn = runpy.run_path(str(SCRIPT))["StandIn"]


@pytest.fixture
def server(save_model):
    running = StandIn(served_name(find_checkpoint(str(save_model()))), "/models/tiny")
    threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
    yield running
    running.shutdown()
    running.server_close()


@pytest.fixture
def started(home, monkeypatch):
    """Installs the stand-in as `vllm`, and lists the servers that were started."""
    program, record = home / "vllm", home / "started.jsonl"
    program.write_text(f"#!{sys.executable} -I\n{SCRIPT.read_text()}")
    program.chmod(0o755)
    record.touch()
    monkeypatch.setenv("WITBENCH_VLLM", str(program))
    yield lambda: [json.loads(line) for line in record.read_text().splitlines()]
    base_cache.release()


@pytest.fixture
def on_gpu(monkeypatch):
    monkeypatch.setattr(devices, "pick_device", lambda asked: torch.device(asked or "cuda"))
    monkeypatch.setattr(devices, "has_fast_bfloat16", lambda device: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (20 * 2**30, 24 * 2**30))


def generated(witbench, name, *arguments):
    status, output, errors = witbench("generate", f"local/{name}", "Why so?", *arguments)
    assert status == 0, errors
    return output


def rewrite(adapter, change):
    weights = adapter / "adapter_model.safetensors"
    save_file(dict(change(*pair) for pair in load_file(weights).items()), weights)


def have_ended(pids):
    def lives(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(lives, pids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    return not any(map(lives, pids))


def test_prompts_seeds_and_endings_are_those_of_the_built_in_engine(server, evaluate, monkeypatch):
    written, generate = {}, Engine.generate

    def spy(self, requests, decoding):
        done = generate(self, requests, decoding)
        written.update({(r.prompt, r.seed): d.tokens for r, d in zip(requests, done, strict=True)})
        return done

    def run(**where):
        arguments = {"prompt": "Q: {setup} A:", "repetition_penalty": 1.1, **where}
        settings = {"max_tokens": 6, "top_k": 30, "stop_seqs": ["e"], "num_choices": 2}
        log = evaluate("local/tiny", model_args=arguments, **settings)
        return [
            [(c.message.text, c.stop_reason, s.output.usage) for c in s.output.choices]
            for s in log.samples
        ]

    monkeypatch.setattr(Engine, "generate", spy)
    built_in = run()
    # The server goes on past a stop string.
    server.tokens = lambda body: [*written.get((tuple(body["prompt"]), body.get("seed")), ()), 50]
    assert run(base_url=server.url) == built_in
    assert {ending for choices in built_in for _, ending, _ in choices} == {"stop", "max_tokens"}
    asked = server.asked[1:]
    assert {(tuple(body["prompt"]), body["seed"]) for body in asked} == written.keys()
    expected = {"top_k": 30, "top_p": 1, "repetition_penalty": 1.1, "stop_token_ids": [2]}
    assert asked[0].items() >= expected.items()


def test_the_engine_is_in_the_fingerprint(server, started):
    def fingerprint(**arguments):
        return get_model("local/tiny", memoize=False, **arguments).name.partition("@")[2]

    engine = [3, version("transformers"), "cpu", "torch.float32"]
    released = digest(find_checkpoint("tiny").weights_hash, {}, engine)
    here = {"dtype": "float32", "device": "cpu"}
    assert fingerprint(**here) == fingerprint(engine="builtin", **here) == released
    others = [fingerprint(engine="vllm"), fingerprint(vllm_args="-q fp8")]
    for server.fingerprint in ("bfloat16", "quantised"):
        others.append(fingerprint(base_url=server.url))
    assert len({released, *others}) == 5
    assert started() == []


def test_a_server_with_other_or_older_weights_is_refused(server, save_model):
    folder = save_model(seed=1)
    server.root = str(folder)
    with pytest.raises(
        FatalError, match=f"--served-model-name {served_name(find_checkpoint('tiny'))}"
    ):
        get_model("local/tiny", base_url=server.url, memoize=False)


def test_a_hub_model_is_known_by_its_id_or_its_snapshot(server):
    model = Checkpoint("org/model", Path("/cache/models--org--model/snapshots/abc"), None, None)
    for server.root in ("org/model", "/elsewhere/models--org--model/snapshots/abc"):
        assert Server(server.url, None).card_of(model)["id"] == server.name
    for server.root in ("org/model-instruct", "/cache/models--org--model/snapshots/old"):
        with pytest.raises(UserError, match="not known to be"):
            Server(server.url, None).card_of(model)


def test_a_changed_adapter_never_meets_its_old_weights(server, save_adapter, outputs, home):
    adapter = save_adapter("tuned", home / "checkpoints" / "tiny")
    model = get_model("local/tuned", base_url=server.url, memoize=False)

    def run(model):
        (log,) = inspect_ai.eval(
            "witbench/punchline", model=model, task_args={"scorers": "none"}, limit=1, max_tokens=9
        )
        return log.samples[0].output.completion

    before = run(model)
    rewrite(adapter, lambda name, weight: (name, weight * 2))
    changed = get_model("local/tuned", base_url=server.url, memoize=False)
    assert run(model) == before != run(changed)
    model.api.close()
    changed.api.close()
    assert server.adapters == {}
    assert {path.name for path in adapter.parent.iterdir()} == {"tiny", "tuned"}


def test_an_adapter_is_refused_unless_all_of_it_will_apply(server, save_adapter, evaluate, home):
    adapter = save_adapter("tuned", home / "checkpoints" / "tiny")

    def run():
        return evaluate("local/tuned", model_args={"base_url": server.url}, limit=1)

    server.takes_adapters = False
    name = served_name(find_checkpoint("tuned"))
    assert f"--lora-modules {name}=" in run().error.message
    server.adapters[name] = str(adapter)
    assert run().status == "success"
    rewrite(adapter, lambda name, weight: (name.replace("layers", "blocks"), weight))
    assert "does not fit" in run().error.message


def test_a_failing_server_stops_the_run_and_a_retry_finishes_it(
    server, evaluate, monkeypatch, everything_stored, write_csv, starter_rows
):
    server.key, tokens = "secret-0123456789", server.tokens
    with pytest.raises(FatalError, match="Set VLLM_API_KEY"):
        get_model("local/tiny", base_url=server.url, memoize=False)
    monkeypatch.setenv("VLLM_API_KEY", server.key)
    server.tokens = lambda body: [50]
    rows = [starter_rows[0], {**starter_rows[1], "setup": "Long for this server. " * 15}]
    options = {"data": write_csv(rows, "long.csv")}
    failed = evaluate("local/tiny", model_args={"base_url": server.url}, options=options)
    assert "broke off after 1 tokens" in failed.error.message
    server.tokens = tokens
    (log,) = inspect_ai.eval_retry(failed.location)
    assert [sample.output.stop_reason for sample in log.samples] == ["max_tokens", "model_length"]
    assert server.key not in everything_stored()


def test_adapters_share_a_started_server_until_another_base_comes(
    started, save_model, save_adapter, witbench
):
    base = save_model()
    save_model("other", seed=1)
    save_adapter("first", base)
    rewrite(save_adapter("second", base), lambda name, weight: (name, weight * 2))
    first, second = (generated(witbench, n, "-M", "engine=vllm") for n in ("first", "second"))
    assert first != second
    (server,) = started()
    assert server["words"][server["words"].index("--host") + 1] == "127.0.0.1"
    psutil.Process(server["pids"][0]).kill()
    assert have_ended(server["pids"])
    assert generated(witbench, "first", "-M", "engine=vllm") == first
    generated(witbench, "other")
    assert have_ended(started()[1]["pids"])


def test_it_starts_with_data_parallelism(started, save_model, save_adapter, witbench):
    save_adapter("tuned", save_model())
    for name in ("tiny", "tuned"):
        assert generated(witbench, name, "-M", "vllm_args=--data-parallel-size 2")
    assert len(started()) == 2


@pytest.mark.parametrize("ending", ["", "os.kill(os.getpid(), 9)"])
def test_a_started_server_never_outlives_the_run(started, save_model, ending):
    save_model()
    script = f"""
import os
from witbench.harness.models.checkpoints import find_checkpoint
from witbench.systems.engine.vllm_process import StartedServer, find_vllm
server = StartedServer(find_vllm(), find_checkpoint("tiny"), [])
{ending}"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == (-9 if ending else 0)
    assert have_ended(started()[0]["pids"])


def test_a_server_that_fails_to_start_says_why(started, save_model, witbench, home):
    save_model()
    status, _, errors = witbench("generate", "local/tiny", "Why?", "-M", "vllm_args=--fail")
    assert status == 2
    assert "no memory for the cache" in errors
    assert "no memory" in (home / "logs" / "vllm-failure.log").read_text()


def test_with_a_gpu_it_is_the_default_and_leaves_memory(started, on_gpu, save_model, witbench):
    save_model()
    generated(witbench, "tiny")
    assert "--gpu-memory-utilization 0.250" in " ".join(started()[0]["words"])


def test_a_run_that_began_without_it_goes_on_without_it(started, on_gpu, save_model):
    save_model()
    name = get_model("local/tiny", memoize=False, engine="builtin").name
    assert get_model(f"local/{name}", memoize=False).api.fingerprint() == name.partition("@")[2]


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("tiny", {"no_repeat_ngram_size": 2}, "no no_repeat_ngram_size"),
        ("tiny", {"config": GenerateConfig(temperature=0.001)}, "its temperature"),
        ("tiny", {"device": "cuda:1"}, "CUDA_VISIBLE_DEVICES"),
        ("tuned", {"dtype": "float32"}, "16-bit"),
        ("on-gpt2", {}, "adapter to a gpt2"),
        ("tiny-t5", {}, "causal models only"),
    ],
)
def test_what_it_cannot_honour_runs_built_in_unless_it_was_asked_for(
    started, on_gpu, save_model, save_adapter, save_seq2seq, name, arguments, cause
):
    base = save_model(architecture="gpt2" if name == "on-gpt2" else "mistral")
    if name != "tiny":
        save_seq2seq() if name == "tiny-t5" else save_adapter(name, base)
    default, built_in = (
        get_model(f"local/{name}", memoize=False, engine=engine, **arguments).name
        for engine in (None, "builtin")
    )
    assert default == built_in
    with pytest.raises(FatalError, match=cause):
        get_model(f"local/{name}", memoize=False, engine="vllm", **arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"vllm_args": "--host=0.0.0.0"}, "sets --host itself"),
        ({"vllm_args": "'"}, "Close the quote"),
        ({"vllm_args": "-tp 2", "engine": "builtin"}, "takes no server URL or vllm_args"),
        ({"base_url": "localhost:8000"}, "looks like http"),
        ({"base_url": "http://me:secret@127.0.0.1"}, "Put any key in VLLM_API_KEY"),
        ({"base_url": "http://127.0.0.1", "dtype": "float32"}, "has its own device, dtype"),
    ],
)
def test_bad_arguments_are_named(started, save_model, arguments, cause):
    save_model()
    with pytest.raises(FatalError, match=cause):
        get_model("local/tiny", memoize=False, **arguments)


def test_a_missing_vllm_or_server_is_named(server, monkeypatch, home):
    monkeypatch.delenv("WITBENCH_VLLM", raising=False)
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(FatalError, match=r"pip install vllm.*WITBENCH_VLLM"):
        get_model("local/tiny", memoize=False, engine="vllm")
    server.shutdown()
    server.server_close()
    with pytest.raises(FatalError, match="does not answer"):
        get_model("local/tiny", memoize=False, base_url=server.url)
