"""Loading a checkpoint whole: a weight that is missing or left over is an error."""

import copy
import pickle
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    PreTrainedTokenizerBase,
)

from witbench.harness import workspace
from witbench.harness.errors import UserError, first_line, reporting_full_memory
from witbench.harness.models import base_cache
from witbench.harness.models.adapters import attach, merged
from witbench.harness.models.checkpoints import Checkpoint
from witbench.harness.models.process import hide_loading_bars
from witbench.harness.models.tokenizers import read_tokenizer

MAX_BASE_COPY_BYTES = 2 * 2**30
"""Merging overwrites the base, so keeping one takes a copy. A larger one is read anew."""

_LOADING_ERRORS = (
    OSError, ValueError, LookupError, TypeError, RuntimeError, ImportError, pickle.PickleError
)  # fmt: skip


def load_tokenizer(checkpoint: Checkpoint) -> PreTrainedTokenizerBase:
    with _loading(f"the tokenizer of {checkpoint.name}"):
        tokenizer: PreTrainedTokenizerBase = read_tokenizer(checkpoint.tokenizer_folder)
        if template := _adapters_template(checkpoint):
            tokenizer.chat_template = template.read_text("utf-8")
    # Without its files, transformers builds a tokenizer that knows only the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise UserError(f"{checkpoint.folder} has no tokenizer. Save the tokenizer there too.")
    return tokenizer


def _adapters_template(checkpoint: Checkpoint) -> Path | None:
    """Find a chat template that an adapter brings without a tokenizer of its own."""
    if not checkpoint.base or checkpoint.folder == checkpoint.tokenizer_folder:
        return None
    own = checkpoint.folder / "chat_template.jinja"
    return own if own.exists() else _adapters_template(checkpoint.base)


def load_config(checkpoint: Checkpoint) -> Any:
    """Read the configuration of the full model under any adapters."""
    with _loading(checkpoint.root.name):
        return AutoConfig.from_pretrained(checkpoint.root.folder, trust_remote_code=False)


def load_model(
    checkpoint: Checkpoint,
    device: torch.device,
    dtype: torch.dtype,
    *,
    as_base: bool = False,
    four_bit: bool = False,
) -> Any:
    """`as_base` gives a plain model, ready to take a further adapter. `four_bit` is for QLoRA."""
    if checkpoint.base and as_base and _is_quantised(checkpoint):
        raise UserError(
            f"{checkpoint.name} cannot be a base: merging it into the quantised "
            f"{checkpoint.root.name} would round it away. Put it on the unquantised model."
        )
    if checkpoint.base and four_bit:
        return _merged_then_quantised(checkpoint, device, dtype)
    if checkpoint.base:
        base = load_model(checkpoint.base, device, dtype, as_base=True)
        return _adapted(checkpoint, base, merge=as_base or _merges(checkpoint, dtype))
    config = load_config(checkpoint)
    with _loading(checkpoint.name):
        kind: Any = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        model, report = kind.from_pretrained(
            checkpoint.folder,
            dtype=dtype,
            device_map=device,
            trust_remote_code=False,
            output_loading_info=True,
            **({"quantization_config": _four_bit(dtype)} if four_bit else {}),
        )
    if missing := sorted(report["missing_keys"]):
        raise UserError(
            f"{checkpoint.name} lacks {len(missing)} weights of a language model, such as "
            f"{missing[0]}. Save the whole model again."
        )
    return model


def load_sharing_base(checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> Any:
    """As `load_model`, but an adapter's base stays in memory for the next adapter on it."""
    base = checkpoint.base or checkpoint

    def load() -> Any:
        torch.cuda.empty_cache()
        return load_model(base, device, dtype, as_base=True)

    key = (base.weights_hash, device, dtype)
    merge = _merges(checkpoint, dtype)
    if checkpoint.is_plain_lora and not _is_quantised(checkpoint):
        model = base_cache.reuse(key, load)
        if not merge:
            return _adapted(checkpoint, _copy_sharing_weights(model), merge=False)
        if model.get_memory_footprint() <= MAX_BASE_COPY_BYTES:
            return _adapted(checkpoint, copy.deepcopy(model), merge=True)
    model = base_cache.reuse(key, load, keep=False)
    return _adapted(checkpoint, model, merge) if checkpoint.base else model


def load_without_weights(checkpoint: Checkpoint) -> Any:
    """Build a causal model far enough to know its end tokens, and that its adapter fits."""
    folder, config = checkpoint.root.folder, load_config(checkpoint)
    with _loading(checkpoint.root.name), torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
        if (folder / "generation_config.json").exists():
            model.generation_config = transformers.GenerationConfig.from_pretrained(folder)
    return _adapted(checkpoint, model, merge=False) if checkpoint.base else model


def _copy_sharing_weights(model: Any) -> Any:
    """Copy the modules, which the adapter and the engine change, but not the weights."""
    shared = {id(p): torch.nn.Parameter(p.data, p.requires_grad) for p in model.parameters()}
    return copy.deepcopy(model, shared)


def _merges(adapter: Checkpoint, dtype: torch.dtype) -> bool:
    """Tell whether to merge an adapter. In 16 bits or fewer, that rounds away a small update."""
    is_lora = adapter.config.get("peft_type") == "LORA" and not adapter.config.get("lora_bias")
    return is_lora and dtype == torch.float32 and not _is_quantised(adapter)


def _is_quantised(checkpoint: Checkpoint) -> bool:
    return bool(checkpoint.root.config.get("quantization_config"))


def _merged_then_quantised(adapter: Checkpoint, device: torch.device, dtype: torch.dtype) -> Any:
    """Merge an adapter before its base is quantised, which transformers does only from disk."""
    workspace.checkpoints().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".merged-", dir=workspace.checkpoints()) as folder:
        load_model(adapter, torch.device("cpu"), dtype, as_base=True).save_pretrained(folder)
        whole = Checkpoint(adapter.name, Path(folder), None, None)
        return load_model(whole, device, dtype, four_bit=True)


def _four_bit(dtype: torch.dtype) -> Any:
    return transformers.BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=dtype,
    )


def _adapted(adapter: Checkpoint, base: Any, merge: bool) -> Any:
    with _loading(f"the adapter {adapter.name} onto {adapter.root.name}"):
        model = attach(adapter, base, _rows_needed(adapter))
        return merged(model) if merge else model.get_base_model()


def _rows_needed(adapter: Checkpoint) -> int:
    """Count the rows up to the adapter's last new token. Padding needs none: nothing reads it."""
    if not adapter.base or adapter.folder != adapter.tokenizer_folder:
        return 0
    own, inherited = load_tokenizer(adapter), {}
    if any(adapter.base.tokenizer_folder.glob("tokenizer*")):
        inherited = load_tokenizer(adapter.base).get_vocab()
    new = (n for token, n in own.get_vocab().items() if token not in inherited)
    return max((n + 1 for n in new if n != own.pad_token_id or n == own.eos_token_id), default=0)


@contextmanager
def _loading(what: str) -> Iterator[None]:
    hide_loading_bars()
    remedy = "Free some, or use a smaller model, a 16-bit `dtype` or another `device`."
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            reporting_full_memory(f"Loading {what}", remedy),
        ):
            yield
    except _LOADING_ERRORS as error:
        detail = str(error).partition("size mismatch")[2]
        cause = f"size mismatch{detail}".splitlines()[0] if detail else first_line(error)
        remedy = "Check that the files are whole and belong together."
        if isinstance(error, ImportError):
            remedy = "Install what it needs."
        raise UserError(f"Cannot load {what}: {cause.rstrip('.')}. {remedy}") from None
