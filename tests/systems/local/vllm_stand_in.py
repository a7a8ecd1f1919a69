"""vLLM's routes over made-up tokens, as a class and as a `vllm` program."""

import json
import os
import random
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class StandIn(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, name, root, port=0, key=None):
        super().__init__(("127.0.0.1", port), Handler)
        self.name, self.root, self.key = name, root, key
        self.url, self.fingerprint = f"http://127.0.0.1:{self.server_port}", "a"
        self.adapters, self.asked, self.takes_adapters = {}, [], True

    def tokens(self, body):
        """Like vLLM, it may read an adapter's folder again at any time."""
        folder = self.adapters.get(body["model"])
        weights = Path(folder, "adapter_model.safetensors").read_bytes() if folder else b""
        draw = random.Random(weights + repr([body["prompt"], body.get("seed")]).encode())
        return [draw.randrange(40, 90) for _ in range(body["max_tokens"])]

    def answer(self, path, body):
        if path == "/v1/models":
            base = {"id": self.name, "root": self.root, "max_model_len": 128}
            return 200, {"data": [base, *({"id": n, "parent": self.name} for n in self.adapters)]}
        if path == "/v1/load_lora_adapter" and self.takes_adapters:
            return 200, self.adapters.setdefault(body["lora_name"], body["lora_path"])
        if path == "/v1/unload_lora_adapter":
            return 200, self.adapters.pop(body["lora_name"])
        if path == "/v1/completions" and body["model"] in (self.name, *self.adapters):
            self.asked.append(body)
            choice = {"token_ids": self.tokens(body), "prompt_token_ids": body["prompt"]}
            return 200, {"choices": [choice], "system_fingerprint": self.fingerprint}
        return (200, {"version": "9.9"}) if path in ("/health", "/version") else (404, "Not Found")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        key, given = self.server.key, self.headers.get("Authorization")
        allowed = key is None or given == f"Bearer {key}"
        status, reply = self.server.answer(self.path, body) if allowed else (401, given)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


def main(words):
    if words == ["--version"]:
        return print("9.9")
    if "--fail" in words:
        sys.exit("ValueError: no memory for the cache")
    flags = dict(zip(words, words[1:], strict=False))  # noqa: RUF007
    servers = int(flags.get("--api-server-count", flags.get("--data-parallel-size", 1)))
    switch = os.environ.get("VLLM_ALLOW_RUNTIME_LORA_UPDATING") == "1"
    if servers > 1 and switch:
        sys.exit("ValueError: runtime LoRA updating cannot be used with api_server_count > 1")
    # A worker that its server forgets to end.
    worker = subprocess.Popen(["sleep", "600"])
    with Path(os.environ["WITBENCH_HOME"], "started.jsonl").open("a") as file:
        print(json.dumps({"words": words, "pids": [os.getpid(), worker.pid]}), file=file)
    name, port = flags["--served-model-name"], int(flags["--port"])
    server = StandIn(name, words[1], port, os.environ["VLLM_API_KEY"])
    server.takes_adapters = switch and "--enable-lora" in words
    return server.serve_forever()


if __name__ == "__main__":
    main(sys.argv[1:])
