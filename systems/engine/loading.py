"""Loading a checkpoint whole: a weight that is missing or left over is an error."""

import copy
import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    PreTrainedTokenizerBase,
)

from witbench.harness.errors import UserError, first_line
from witbench.harness.models import base_cache
from witbench.harness.models.checkpoints import Checkpoint
from witbench.harness.models.process import hide_loading_bars

MAX_BASE_COPY_BYTES = 2 * 2**30
"""Merging overwrites the base, so keeping one takes a copy. A larger one is read anew."""


def load_tokenizer(checkpoint: Checkpoint) -> PreTrainedTokenizerBase:
    with _loading(f"the tokenizer of {checkpoint.name}"):
        tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(
            checkpoint.tokenizer_folder, trust_remote_code=False
        )
    # Without its files, transformers builds a tokenizer that knows only the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise UserError(f"{checkpoint.folder} has no tokenizer. Save the tokenizer there too.")
    return tokenizer


def load_model(
    checkpoint: Checkpoint,
    device: torch.device,
    dtype: torch.dtype,
    *,
    as_base: bool = False,
    four_bit: bool = False,
) -> Any:
    """`as_base` gives a plain model, ready to take a further adapter. `four_bit` is for QLoRA."""
    if checkpoint.base:
        base = load_model(checkpoint.base, device, dtype, as_base=True, four_bit=four_bit)
        return _adapted(checkpoint, base, merge=as_base or _merges(dtype))
    with _loading(checkpoint.name):
        config = AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=False)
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
    if checkpoint.is_plain_lora:
        model = base_cache.reuse(key, load)
        if not _merges(dtype):
            return _adapted(checkpoint, _copy_sharing_weights(model), merge=False)
        if model.get_memory_footprint() <= MAX_BASE_COPY_BYTES:
            return _adapted(checkpoint, copy.deepcopy(model), merge=True)
    model = base_cache.reuse(key, load, keep=False)
    return _adapted(checkpoint, model, _merges(dtype)) if checkpoint.base else model


def load_without_weights(checkpoint: Checkpoint) -> Any:
    """Build a causal model far enough to know its end tokens, and that its adapter fits."""
    folder = checkpoint.root.folder
    with _loading(checkpoint.root.name), torch.device("meta"):
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        model = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
        if (folder / "generation_config.json").exists():
            model.generation_config = transformers.GenerationConfig.from_pretrained(folder)
    return _adapted(checkpoint, model, merge=False) if checkpoint.base else model


def _copy_sharing_weights(model: Any) -> Any:
    """Copy the modules, which the adapter and the engine change, but not the weights."""
    shared = {id(p): torch.nn.Parameter(p.data, p.requires_grad) for p in model.parameters()}
    return copy.deepcopy(model, shared)


def _merges(dtype: torch.dtype) -> bool:
    """Tell whether to merge an adapter. In 16 bits, that rounds away much of a small update."""
    return dtype == torch.float32


def _four_bit(dtype: torch.dtype) -> Any:
    return transformers.BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=dtype,
    )


def _adapted(adapter: Checkpoint, base: Any, merge: bool) -> Any:
    from peft import PeftConfig, get_peft_model, load_peft_weights, set_peft_model_state_dict

    with _loading(f"the adapter {adapter.name} onto {adapter.root.name}"):
        config = PeftConfig.from_pretrained(str(adapter.folder))
        if config.is_prompt_learning:
            raise UserError(f"{adapter.name} is prompt tuning, which `local/` does not run.")
        weights = load_peft_weights(str(adapter.folder), device="cpu")
        _fit_vocabulary(base, weights)
        model = get_peft_model(base, config).eval()
        trainable = {name for name, _ in model.named_parameters() if ".default" in name}
        report: Any = set_peft_model_state_dict(model, weights)
    # PEFT only warns about these, and the model then scores as its base.
    if strays := sorted([*report.unexpected_keys, *trainable.intersection(report.missing_keys)]):
        raise UserError(
            f"The adapter {adapter.name} does not fit {adapter.root.name}: {len(strays)} weights "
            f"have no match, such as {strays[0]}. Check its base and its target modules."
        )
    return model.merge_and_unload(safe_merge=True) if merge else model.get_base_model()


def _fit_vocabulary(base: Any, weights: dict[str, torch.Tensor]) -> None:
    """Grow the base's embedding table to that of an adapter which added tokens."""
    table = base.get_input_embeddings()
    name = next(name for name, module in base.named_modules() if module is table)
    for key, weight in weights.items():
        if key.endswith((f"{name}.weight", f"{name}.base_layer.weight")):
            base.resize_token_embeddings(len(weight), mean_resizing=False)


@contextmanager
def _loading(what: str) -> Iterator[None]:
    hide_loading_bars()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, pickle.PickleError) as error:
        detail = str(error).partition("size mismatch")[2]
        cause = f"size mismatch{detail}".splitlines()[0] if detail else first_line(error)
        raise UserError(
            f"Cannot load {what}: {cause.rstrip('.')}. Check that the files are whole and belong "
            "together."
        ) from None
