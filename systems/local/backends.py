"""What decodes for `local/`: the built-in engine, or vLLM, started by witbench or at a URL."""

import math
import shlex
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel

from witbench.harness.errors import UserError, first_line
from witbench.harness.models import base_cache
from witbench.harness.models.checkpoints import Checkpoint
from witbench.harness.terminal import tell
from witbench.systems.engine.settings import ENGINE_VERSION, Decoding
from witbench.systems.engine.vllm_client import Server
from witbench.systems.engine.vllm_process import Installation, StartedServer, find_vllm

if TYPE_CHECKING:
    import torch

    from witbench.systems.engine.engine import Engine
    from witbench.systems.engine.vllm_engine import VllmEngine

LORA_RANKS = (64, 128, 256, 512)
"""A server is started for the least that will do, so that adapters of common ranks share it."""

# vLLM skips without a word the matrices of an adapter whose names it does not know.
_ADAPTABLE = frozenset({"llama", "mistral", "gemma", "gemma2", "qwen2", "qwen3"})
_BY_DEFAULT = _ADAPTABLE | {"gpt2"}
_LORA_VARIANTS = ("rank_pattern", "alpha_pattern", "alora_invocation_tokens", "layer_replication")
_OWN_FLAGS = ("--host", "--port", "--uds", "--api-key", "--model", "--served-model-name", "--dtype")


@dataclass(frozen=True)
class BuiltIn:
    device: "torch.device"
    dtype: "torch.dtype"

    @property
    def identity(self) -> list[Any]:
        return [ENGINE_VERSION, version("transformers"), self.device.type, str(self.dtype)]

    @property
    def about(self) -> dict[str, str]:
        return {"engine": "builtin", "dtype": str(self.dtype).removeprefix("torch.")}

    def engine(self, checkpoint: Checkpoint, max_rows: int) -> "Engine":
        from witbench.systems.engine.engine import Engine
        from witbench.systems.engine.loading import load_sharing_base, load_tokenizer

        tokenizer = load_tokenizer(checkpoint)
        model = load_sharing_base(checkpoint, self.device, self.dtype)
        return Engine(model, tokenizer, max_rows=max_rows)


@dataclass(frozen=True)
class VllmAtUrl:
    server: Server
    model: Checkpoint

    @cached_property
    def _reported(self) -> list[Any]:
        return self.server.identity(self.model)

    @property
    def identity(self) -> list[Any]:
        return [ENGINE_VERSION, version("transformers"), "vllm", *self._reported]

    @property
    def about(self) -> dict[str, str]:
        return {"engine": f"vllm {self._reported[0]}"}

    def engine(self, checkpoint: Checkpoint, max_rows: int) -> "VllmEngine":
        from witbench.systems.engine.vllm_engine import VllmEngine

        base_cache.release()
        return VllmEngine(checkpoint, lambda _: self.server, max_rows)


@dataclass(frozen=True)
class StartedVllm:
    vllm: Installation
    builtin: BuiltIn
    arguments: tuple[str, ...]

    @property
    def identity(self) -> list[Any]:
        return [*self.builtin.identity, "vllm", self.vllm.version, self.arguments]

    @property
    def about(self) -> dict[str, str]:
        return self.builtin.about | {"engine": f"vllm {self.vllm.version}"}

    def engine(self, checkpoint: Checkpoint, max_rows: int) -> "VllmEngine":
        from witbench.systems.engine.vllm_engine import VllmEngine

        return VllmEngine(checkpoint, partial(self._server, checkpoint), max_rows)

    def _server(self, checkpoint: Checkpoint, parameters: int) -> Server:
        flags = ["--dtype", self.about["dtype"], "--generation-config", "vllm"]
        flags += ["--max-model-len", "auto"]
        if checkpoint.base:
            rank = min(rank for rank in LORA_RANKS if rank >= checkpoint.config["r"])
            flags += ["--enable-lora", "--max-lora-rank", str(rank)]
            # Data parallelism would start several, and vLLM then refuses to load adapters.
            flags += ["--api-server-count", "1"]

        def start() -> StartedServer:
            tell(f"Starting vLLM {self.vllm.version} on {checkpoint.root.name}.")
            # The last of a repeated flag counts, so the user's come last.
            arguments = [*flags, *self._memory_flags(parameters), *self.arguments]
            return StartedServer(self.vllm, checkpoint.root, arguments)

        key = (self, checkpoint.root.weights_hash, *flags)
        if not base_cache.reuse(key, start).is_running:
            base_cache.release()
        return base_cache.reuse(key, start)

    def _memory_flags(self, parameters: int) -> list[str]:
        """Limit vLLM's share of the GPU, which scorers and other models also need."""
        import torch

        if self.builtin.device.type != "cuda":
            return []
        torch.cuda.empty_cache()
        free, total = torch.cuda.mem_get_info()
        wanted = 2 * parameters * self.builtin.dtype.itemsize + 6 * 2**30
        return ["--gpu-memory-utilization", f"{min(wanted, 0.85 * free) / total:.3f}"]


Backend = BuiltIn | VllmAtUrl | StartedVllm


class BackendOptions(BaseModel):
    engine: Literal["builtin", "vllm"] | None = None
    vllm_args: str | None = None
    device: str | None = None
    dtype: str | None = None


def choose_backend(
    checkpoint: Checkpoint, options: BackendOptions, decoding: Decoding, server: Server | None
) -> Backend:
    """Choose vLLM only if it is asked for, or is both safe and likely to be faster."""
    from witbench.harness.models.devices import has_fast_bfloat16, pick_device, pick_dtype

    asked = bool(server or options.vllm_args or options.engine == "vllm")
    if asked and options.engine == "builtin":
        raise UserError("The built-in engine takes no server URL or vllm_args. Leave them out.")
    obstacle = _unservable(checkpoint) or decoding.beyond_vllm
    if server:
        if options.vllm_args or options.device or options.dtype:
            raise UserError("A server has its own device, dtype and vllm_args. Leave them out.")
        _refuse(checkpoint, obstacle)
        return VllmAtUrl(server, checkpoint.root)
    device = pick_device(options.device)
    first = next(iter(checkpoint.steps.values()), checkpoint)
    model_type = first.root.config.get("model_type", "")
    builtin = BuiltIn(device, pick_dtype(device, options.dtype, model_type))
    if not asked and (options.engine or device.type != "cuda"):
        return builtin
    if not obstacle and checkpoint.base and device.type == "cuda" and builtin.dtype.itemsize > 2:
        obstacle = "its adapters need a 16-bit `dtype` on a GPU"
    in_bfloat16 = builtin.about["dtype"] == "bfloat16"
    if not obstacle and device.type == "cuda" and in_bfloat16 and not has_fast_bfloat16(device):
        obstacle = "it cannot emulate bfloat16, which this GPU lacks"
    if options.device:
        obstacle = "it takes no `device`, but the GPUs in CUDA_VISIBLE_DEVICES"
    if not asked:
        suits = not obstacle and model_type in _BY_DEFAULT
        vllm = find_vllm() if suits else None
        return StartedVllm(vllm, builtin, ()) if vllm and "cpu" not in vllm.version else builtin
    _refuse(checkpoint, obstacle)
    if not (vllm := find_vllm()):
        raise UserError(
            "There is no `vllm` on the PATH. Run `pip install vllm`, which is the extra `vllm`, "
            "or set WITBENCH_VLLM to the bin/vllm of another environment."
        )
    return StartedVllm(vllm, builtin, _vllm_arguments(options.vllm_args))


def _refuse(checkpoint: Checkpoint, obstacle: str | None) -> None:
    if obstacle:
        raise UserError(f"vLLM cannot run {checkpoint.name}: {obstacle}. Use the built-in engine.")


def _vllm_arguments(text: str | None) -> tuple[str, ...]:
    try:
        words = tuple(shlex.split(text or ""))
    except ValueError as error:
        raise UserError(f"Cannot read vllm_args ({first_line(error)}). Close the quote.") from None
    for word in words:
        if word.partition("=")[0].replace("_", "-") in _OWN_FLAGS:
            raise UserError(f"witbench sets {word.partition('=')[0]} itself. Leave it out.")
    return words


def _unservable(checkpoint: Checkpoint) -> str | None:
    """Say why vLLM cannot run this checkpoint as the built-in engine does, if it cannot."""
    model = checkpoint.root
    if checkpoint.steps or model.config.get("is_encoder_decoder"):
        return "it takes causal models only"
    if not checkpoint.base:
        return None
    if checkpoint.base is not model:
        return "it takes no adapter over an adapter"
    if not checkpoint.is_plain_lora or any(map(checkpoint.config.get, _LORA_VARIANTS)):
        return "it takes plain LoRA adapters only"
    if checkpoint.config.get("r", math.inf) > max(LORA_RANKS):
        return f"it takes no rank over {max(LORA_RANKS)}"
    if (kind := model.config.get("model_type")) not in _ADAPTABLE:
        return f"it is not known to apply an adapter to a {kind} model"
    return None
