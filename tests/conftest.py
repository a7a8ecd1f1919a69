"""Tiny random models, made-up jokes and a scratch workspace for every test."""

import csv
import gc
import json
import os
import random
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import inspect_ai
import pooch
import pytest
import torch
from hypothesis import settings
from inspect_ai.log import read_eval_log
from inspect_ai.model import get_model
from inspect_ai.solver import SolverSpec
from rich.syntax import Syntax
from rich.text import Text
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedTokenizerFast,
)

from witbench.harness.commands.cli import main
from witbench.harness.models.process import tune_process
from witbench.harness.text import words

ROOT = Path(__file__).parent.parent
STARTER = ROOT / "tasks" / "starter" / "punchline.csv"

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
# The tests stand in for the commands, which own their process.
tune_process()

# The real corpora, for the few tests that need them. All other tests get an empty folder.
REAL_DATA = os.environ.get("WITBENCH_DATA") and Path(os.environ["WITBENCH_DATA"]).resolve()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("WITBENCH_HOME", str(tmp_path))
    monkeypatch.setenv("WITBENCH_DATA", str(tmp_path / "corpora"))
    monkeypatch.setenv("INSPECT_LOG_DIR", str(tmp_path / "logs"))
    monkeypatch.setenv("INSPECT_DISPLAY", "none")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "inspect-data"))
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path / "inspect-cache"))
    return tmp_path


@pytest.fixture(autouse=True)
def no_corpus_downloads(monkeypatch):
    """Training asks for the gold files, which would make tests depend on the network."""
    download = pooch.HTTPDownloader.__call__

    def loopback_only(self, url, *arguments):
        if not url.startswith("http://127.0.0.1"):
            raise ConnectionError("offline")
        return download(self, url, *arguments)

    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", loopback_only)


@pytest.fixture(autouse=True)
def short_collections():
    """Closing a model collects garbage, which would walk all that torch has imported each time."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def real_data(monkeypatch):
    if not REAL_DATA:
        pytest.skip("set WITBENCH_DATA to a folder with the corpora")
    monkeypatch.setenv("WITBENCH_DATA", str(REAL_DATA))
    return REAL_DATA


@pytest.fixture(scope="session")
def starter_rows():
    with STARTER.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def write_csv(tmp_path):
    def write(rows, name="jokes.csv"):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        return str(tmp_path / name)

    return write


@pytest.fixture
def few_jokes(write_csv, starter_rows):
    return write_csv(starter_rows[:8])


@pytest.fixture(scope="session")
def tokenizer(starter_rows):
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.train_from_iterator(
        [f"{row['setup']} {row['punchline']}" for row in starter_rows],
        trainers.BpeTrainer(
            vocab_size=400,
            special_tokens=["<pad>", "<s>", "</s>"],
            initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
            show_progress=False,
        ),
    )
    core.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", bos_token="<s>", eos_token="</s>"
    )


@pytest.fixture(scope="session")
def tiny_model(tokenizer):
    def build(architecture="mistral", seed=0, **changes):
        sizes = {
            "vocab_size": len(tokenizer),
            "hidden_size": 32,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
            "max_position_embeddings": 256,
            # Large weights make every position matter, so a wrong mask changes the output.
            "initializer_range": 0.3,
            "pad_token_id": 0,
            "bos_token_id": 1,
            "eos_token_id": 2,
        }
        if architecture not in ("gpt2", "bloom", "gpt_neox"):
            sizes |= {"intermediate_size": 64, "num_key_value_heads": 2, "head_dim": 8}
        torch.manual_seed(seed)
        config = AutoConfig.for_model(architecture, **(sizes | changes))
        return AutoModelForCausalLM.from_config(config, attn_implementation="eager").eval()

    return build


@pytest.fixture
def save_model(home, tiny_model, tokenizer):
    def save(name="tiny", **arguments):
        folder = home / "checkpoints" / name
        tiny_model(**arguments).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return save


@pytest.fixture
def save_adapter(home):
    from peft import LoraConfig, get_peft_model

    def save(name, base):
        torch.manual_seed(1)
        config = LoraConfig(r=2, target_modules="all-linear", init_lora_weights=False)
        model = get_peft_model(AutoModelForCausalLM.from_pretrained(base), config)
        model.save_pretrained(home / "checkpoints" / name)
        return home / "checkpoints" / name

    return save


@pytest.fixture
def command():
    """Runs an installed program as a user would, by default in the checkout."""

    def run(program, *arguments, cwd=ROOT, wait=True):
        line = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return (subprocess.run if wait else subprocess.Popen)(line, cwd=cwd, **streams)

    return run


@pytest.fixture
def evaluate(few_jokes):
    """Runs a task in this process and gives its log. Without `scorers`, nothing is scored."""

    def run(model, task="punchline", *, model_args=None, options=None, **settings):
        (log,) = inspect_ai.eval(
            f"witbench/{task}",
            model=get_model(model, memoize=False, **(model_args or {})),
            task_args={"data": few_jokes, "scorers": "none", **(options or {})},
            log_realtime=False,
            **settings,
        )
        return log

    return run


@pytest.fixture
def outputs(evaluate):
    def run(*arguments, **settings):
        log = evaluate(*arguments, **settings)
        assert log.status == "success", log.error
        return [sample.output.completion for sample in log.samples]

    return run


@pytest.fixture
def witbench(capsys):
    """Runs the `witbench` command in this process: its status, output and error stream."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def made_up_jokes(write_csv, starter_rows):
    """Word salad to train on, since every starter joke is a test item."""
    vocabulary = sorted({word for row in starter_rows for word in words(row["setup"])})
    drawn = [random.Random(n).sample(vocabulary, 8) for n in range(120)]
    rows = [
        {"setup": f"Why {' '.join(w[:4])}?", "punchline": f"{' '.join([w[0], *w[4:]])}."}
        for w in drawn
    ]
    return write_csv(rows, "made-up.csv")


@pytest.fixture(scope="session")
def t5_tokenizer():
    """The real one, with the letters that it lacks."""
    return AutoTokenizer.from_pretrained("google-t5/t5-small")


@pytest.fixture(scope="session")
def tiny_seq2seq():
    def build(architecture, vocab_size, seed=0):
        sizes = {"d_model": 16, "pad_token_id": 0, "eos_token_id": 1, "decoder_start_token_id": 0}
        if architecture == "marian":
            for side in ("encoder", "decoder"):
                sizes |= {f"{side}_layers": 2, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 32}
            sizes |= {"init_std": 0.5, "forced_eos_token_id": None}
        else:
            sizes |= {"d_kv": 8, "d_ff": 32, "num_layers": 2, "num_heads": 2}
            sizes |= {"initializer_factor": 3.0}
        torch.manual_seed(seed)
        config = AutoConfig.for_model(architecture, vocab_size=vocab_size, **sizes)
        return AutoModelForSeq2SeqLM.from_config(config).eval()

    return build


@pytest.fixture
def save_seq2seq(home, tiny_seq2seq, t5_tokenizer):
    def save(name="tiny-t5", architecture="t5"):
        folder = home / "checkpoints" / name
        tiny_seq2seq(architecture, len(t5_tokenizer)).save_pretrained(folder)
        t5_tokenizer.save_pretrained(folder)
        return folder

    return save


@pytest.fixture
def translate(evaluate):
    """Runs the wordplay task, by default on the starter set."""

    def run(model, *, options=None, **settings):
        options = {"data": "starter", **(options or {})}
        if isinstance(settings.get("solver"), str):
            settings["solver"] = SolverSpec(settings["solver"])
        return evaluate(model, "wordplay", options=options, **settings)

    return run


@pytest.fixture
def serve(monkeypatch):
    """Starts a loopback server. `answer(headers, body)` gives the status and the JSON reply."""
    servers = []
    # Inspect colours a traceback for every failed request, which takes a second each.
    monkeypatch.setattr(Syntax, "highlight", lambda _, code, lines=None: Text(code))

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                status, reply = answer(
                    self.headers, self.rfile.read(int(self.headers["Content-Length"]))
                )
                content = json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def everything_stored(home):
    """All the text under the workspace, with logs unpacked."""

    def read():
        logs = [read_eval_log(path).model_dump_json().encode() for path in home.rglob("*.eval")]
        files = [path.read_bytes() for path in home.rglob("*") if path.is_file()]
        return b"".join([*logs, *files]).decode(errors="replace")

    return read


@pytest.fixture(scope="session")
def chromium():
    """Launches the system's Chromium, through Playwright. Run evaluations before that: it holds
    this thread's event loop."""
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("install Chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

    @contextmanager
    def launched():
        with sync_playwright() as playwright:
            yield playwright.chromium.launch(executable_path=program, args=quiet)

    return launched


@pytest.fixture
def browser(chromium):
    with chromium() as launched:
        yield launched
