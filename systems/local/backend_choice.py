"""Which backend a `local/` model gets: vLLM if it is asked for, or is safe and likely faster."""

import math
import shlex
from typing import Literal

from pydantic import BaseModel

from witbench.harness.errors import UserError, first_line
from witbench.harness.models.checkpoints import Checkpoint
from witbench.systems.engine.settings import Decoding
from witbench.systems.engine.vllm_client import Server
from witbench.systems.engine.vllm_process import find_vllm
from witbench.systems.local.backends import LORA_RANKS, Backend, BuiltIn, StartedVllm, VllmAtUrl

# vLLM skips without a word the matrices of an adapter whose names it does not know.
_ADAPTABLE = frozenset({"llama", "mistral", "gemma", "gemma2", "qwen2", "qwen3"})
_BY_DEFAULT = _ADAPTABLE | {"gpt2"}
_LORA_VARIANTS = ("rank_pattern", "alpha_pattern", "alora_invocation_tokens", "layer_replication")
_OWN_FLAGS = ("--host", "--port", "--uds", "--api-key", "--model", "--served-model-name", "--dtype")


class BackendOptions(BaseModel):
    engine: Literal["builtin", "vllm"] | None = None
    vllm_args: str | None = None
    device: str | None = None
    dtype: str | None = None


def choose_backend(
    checkpoint: Checkpoint, options: BackendOptions, decoding: Decoding, server: Server | None
) -> Backend:
    from witbench.harness.models.devices import pick_device, pick_dtype

    asked = bool(server or options.vllm_args or options.engine == "vllm")
    if asked and options.engine == "builtin":
        raise UserError("The built-in engine takes no server URL or vllm_args. Leave them out.")
    if server:
        if options.vllm_args or options.device or options.dtype:
            raise UserError("A server has its own device, dtype and vllm_args. Leave them out.")
        _refuse(checkpoint, _unservable(checkpoint) or decoding.beyond_vllm)
        return VllmAtUrl(server, checkpoint.root)
    device = pick_device(options.device)
    here = BuiltIn(device, pick_dtype(device, options.dtype))
    if not asked and (options.engine or device.type != "cuda"):
        return here
    obstacle = _unservable(checkpoint) or decoding.beyond_vllm or _misplaced(checkpoint, here)
    if options.device:
        obstacle = "it takes no `device`, but the GPUs in CUDA_VISIBLE_DEVICES"
    if not asked:
        suits = not obstacle and checkpoint.root.config.get("model_type") in _BY_DEFAULT
        vllm = find_vllm() if suits else None
        return StartedVllm(vllm, here, ()) if vllm and "cpu" not in vllm.version else here
    _refuse(checkpoint, obstacle)
    if not (vllm := find_vllm()):
        raise UserError(
            "There is no `vllm` on the PATH. Run `pip install vllm`, which is the extra `vllm`, "
            "or set WITBENCH_VLLM to the bin/vllm of another environment."
        )
    return StartedVllm(vllm, here, _vllm_arguments(options.vllm_args))


def _refuse(checkpoint: Checkpoint, obstacle: str | None) -> None:
    if obstacle:
        raise UserError(f"vLLM cannot run {checkpoint.name}: {obstacle}. Use the built-in engine.")


def _misplaced(checkpoint: Checkpoint, here: BuiltIn) -> str | None:
    if checkpoint.base and here.device.type == "cuda" and here.dtype.itemsize > 2:
        return "its adapters need a 16-bit `dtype` on a GPU"
    return None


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
    """Why vLLM cannot run this checkpoint as the built-in engine does."""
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
