"""Talking to a vLLM server, and making sure which weights will answer."""

import re
import shutil
import uuid
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from witbench.harness import workspace
from witbench.harness.errors import UserError, first_line
from witbench.harness.models.checkpoints import Checkpoint
from witbench.harness.models.hub import folder_hash, weight_files

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
ADAPTER_SWITCH = "VLLM_ALLOW_RUNTIME_LORA_UPDATING"


def served_name(checkpoint: Checkpoint) -> str:
    """Name the weights by their hash, since a server can report a name but not a hash."""
    return f"witbench-{checkpoint.weights_hash}"


class Server:
    def __init__(self, url: str, key: str | None) -> None:
        self.url, self._key = url.rstrip("/").removesuffix("/v1"), key
        if not re.fullmatch(r"https?://[^\s@?#/]+(/[^\s@?#]*)?", self.url):
            raise UserError(
                "A vLLM server's URL looks like http://HOST:8000. Put any key in VLLM_API_KEY."
            )
        if key and not re.fullmatch(r"[!-~]+", key):
            raise UserError("VLLM_API_KEY has spaces or other odd characters. Set it again.")
        try:
            self._http = httpx.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                # A kept connection can be closed by the server just as it is used again.
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=0),
                trust_env=httpx.URL(self.url).host not in _LOOPBACK,
            )
        except httpx.InvalidURL as error:
            raise UserError(f"{url} is not a URL ({first_line(error)}). Correct it.") from None

    def send(self, path: str, body: Any = None, seconds: float = 600) -> httpx.Response:
        method, timeout = ("POST", seconds) if body else ("GET", 30)
        try:
            reply = self._http.request(method, path, json=body, timeout=timeout)
        except httpx.HTTPError as error:
            raise self.unreachable(first_line(error)) from None
        if reply.status_code in (401, 403):
            raise UserError(f"The vLLM server at {self.url} wants its key. Set VLLM_API_KEY.")
        return reply

    def unreachable(self, cause: str) -> UserError:
        return UserError(
            f"The vLLM server at {self.url} does not answer ({cause}). Check that it is running."
        )

    def ask(self, path: str, field: str, body: dict[str, Any] | None = None) -> Any:
        reply = self.send(path, body)
        with suppress(ValueError, KeyError, TypeError):
            if reply.is_success:
                return reply.json()[field]
        raise UserError(
            f"The server at {self.url} failed on {path} ({self.quote(reply)}). Check that it is "
            "vLLM, and read its log."
        )

    def quote(self, reply: httpx.Response) -> str:
        text = reply.text.replace(self._key, "[key]") if self._key else reply.text
        return f"HTTP {reply.status_code}: {' '.join(text.split())[:300]}"

    def card_of(self, model: Checkpoint) -> dict[str, Any]:
        """Find the server's entry for this full model in its list of models."""
        cards = [card for card in self.ask("/v1/models", "data") if not card.get("parent")]
        for card in cards:
            if card["id"] == served_name(model) or _is_from_hub(model, str(card.get("root"))):
                return dict(card)
        serves = ", ".join(sorted({str(card.get("root") or card["id"]) for card in cards}))
        raise UserError(
            f"The server at {self.url} serves {serves or 'nothing'}, which is not known to be the "
            f"present weights of {model.name}. Start it with `vllm serve {model.folder} "
            f"--served-model-name {served_name(model)}`."
        )

    def identity(self, model: Checkpoint) -> list[Any]:
        """Ask for the server's version, its fingerprint of dtype and quantisation, and context."""
        card = self.card_of(model)
        probe = {"model": card["id"], "prompt": [0], "max_tokens": 1, "temperature": 0}
        own = None
        with suppress(ValueError, KeyError):
            own = self.send("/v1/completions", probe).json()["system_fingerprint"]
        return [self.ask("/version", "version"), own, card.get("max_model_len")]


def _is_from_hub(model: Checkpoint, root: str) -> bool:
    """Tell whether `root` is this hub snapshot, whose files cannot change as a folder's can."""
    repository, kind, _ = snapshot = ("", "", *model.folder.parts)[-3:]
    if kind != "snapshots" or not repository.startswith("models--"):
        return False
    return root == model.name or Path(root).parts[-3:] == snapshot


class ServedAdapter:
    """An adapter on a server, for as long as this object lives.

    vLLM keeps weights by name, and may read their folder again at any time. So it gets a copy
    that nothing will change, under a name that is used once.
    """

    def __init__(self, server: Server, adapter: Checkpoint) -> None:
        self.name = served_name(adapter)
        if any(card["id"] == self.name for card in server.ask("/v1/models", "data")):
            return
        self.name += f"-{uuid.uuid4().hex[:8]}"
        copy = workspace.checkpoints() / f".{self.name}"
        copy.mkdir(parents=True)
        weakref.finalize(self, shutil.rmtree, copy, ignore_errors=True)
        for path in (adapter.folder / "adapter_config.json", *weight_files(adapter.folder)):
            shutil.copyfile(path, copy / path.name)
        if folder_hash(adapter.folder) != adapter.own_hash:
            raise UserError(f"{adapter.name} has changed since this run began. Start a new run.")
        body = {"lora_name": self.name, "lora_path": str(copy)}
        if not (reply := server.send("/v1/load_lora_adapter", body)).is_success:
            raise UserError(
                f"vLLM did not take the adapter {adapter.name} ({server.quote(reply)}). A server "
                f"needs {ADAPTER_SWITCH}=1, `--enable-lora`, a `--max-lora-rank` of at least "
                f"{adapter.config['r']} and access to {copy.parent}; or else start it with "
                f"`--lora-modules {served_name(adapter)}=FOLDER`."
            )
        weakref.finalize(self, _unload, server, self.name)


def _unload(server: Server, name: str) -> None:
    with suppress(UserError):
        server.send("/v1/unload_lora_adapter", {"lora_name": name}, seconds=5)
