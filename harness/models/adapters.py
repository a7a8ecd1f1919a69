"""Putting a PEFT adapter on its base, so that the model computes what it does in PEFT."""

import json
from collections import Counter
from typing import Any

import torch

from witbench.harness.errors import UserError
from witbench.harness.models.checkpoints import Checkpoint
from witbench.harness.models.embeddings import has_blank_rows, prepare_new_rows, resize_embeddings

# These work only through PEFT's own wrapper of the model, which the engine does not call.
_NEED_WRAPPER = ("ADAPTION_PROMPT", "POLY", "XLORA")
_TABLE_KEYS = ("weight", "base_layer.weight", "token_adapter.base_layer.weight")


def attach(adapter: Checkpoint, base: Any, rows_needed: int) -> Any:
    """Change `base` in place, and give PEFT's wrapper of it.

    `rows_needed` is the least size of an embedding table that has the adapter's new tokens.
    """
    from peft import PeftConfig, get_peft_model, load_peft_weights, set_peft_model_state_dict

    config = PeftConfig.from_pretrained(str(adapter.folder))
    _check_method(adapter, config)
    weights = load_peft_weights(str(adapter.folder), device="cpu")
    added = _fit_vocabulary(adapter, base, weights, rows_needed)
    _add_end_tokens(adapter, base)
    model = get_peft_model(base, config).eval()
    trainable = {name for name, _ in model.named_parameters() if ".default" in name}
    report: Any = set_peft_model_state_dict(model, weights)
    unexpected = _without_copies(report.unexpected_keys, model)
    # PEFT only warns about these, and the model then scores as its base.
    if strays := sorted([*unexpected, *trainable & set(report.missing_keys)]):
        raise UserError(
            f"The adapter {adapter.name} does not fit {adapter.root.name}: {len(strays)} "
            f"weights have no match, such as {strays[0]}. Check its base and target modules."
        )
    if added and has_blank_rows(base, added):
        raise _lacks_embeddings(adapter)
    return model


def merged(model: Any) -> Any:
    """Merge an attached adapter into its base, and change no layer that is tied to its layers."""
    uses = Counter(w.data_ptr() for layer in model.modules() for w in layer.parameters(False))
    for layer in model.modules():
        if isinstance(inner := getattr(layer, "base_layer", None), torch.nn.Module):
            for name, weight in list(inner.named_parameters(recurse=False)):
                if uses[weight.data_ptr()] > 1:
                    setattr(inner, name, torch.nn.Parameter(weight.clone(), weight.requires_grad))
    return model.merge_and_unload(safe_merge=True)


def _check_method(adapter: Checkpoint, config: Any) -> None:
    if config.is_prompt_learning:
        method = "prompt tuning"
    elif adapter.config.get("alora_invocation_tokens"):
        method = "activated LoRA"
    elif (method := adapter.config["peft_type"]) not in _NEED_WRAPPER:
        return
    raise UserError(f"{adapter.name} is {method}, which `local/` does not run. Use `replay/`.")


def _without_copies(keys: list[str], model: Any) -> list[str]:
    """Leave out the second copies that PEFT saves of a resized table's trained parts."""
    holders = {
        name
        for name, _ in model.named_modules()
        if name.endswith((".modules_to_save", ".token_adapter"))
    }
    return [key for key in keys if key.rpartition(".")[0] not in holders]


def _add_end_tokens(adapter: Checkpoint, base: Any) -> None:
    if (path := adapter.folder / "generation_config.json").exists():
        own = json.loads(path.read_bytes()).get("eos_token_id")
        declared = (base.generation_config.eos_token_id, own)
        listed = [t for ends in declared for t in (ends if isinstance(ends, list) else [ends])]
        base.generation_config.eos_token_id = [t for t in listed if t is not None] or None


def _fit_vocabulary(
    adapter: Checkpoint, base: Any, weights: dict[str, torch.Tensor], needed: int
) -> range:
    """Resize the base for an adapter that added tokens, and give the rows that it has to fill."""
    tables = (base.get_input_embeddings(), base.get_output_embeddings())
    names = [name for name, module in base.named_modules() if module in tables]
    keys = tuple(f".{name}.{key}" for name in names for key in _TABLE_KEYS)
    saved = [len(weight) for key, weight in weights.items() if key.endswith(keys)]
    rows = len(tables[0].weight)
    saves_single_rows = any("trainable_tokens_delta" in key for key in weights)
    size = max(saved, default=max(rows, needed) if saves_single_rows else rows)
    if needed > size:
        raise _lacks_embeddings(adapter)
    if size > rows and adapter.folder != adapter.tokenizer_folder:
        raise UserError(f"{adapter.name} adds tokens, but has no tokenizer. Save it there too.")
    if size != rows:
        resize_embeddings(base, size)
        prepare_new_rows(base, rows)
    return range(rows, size)


def _lacks_embeddings(adapter: Checkpoint) -> UserError:
    return UserError(
        f"{adapter.name} adds tokens to {adapter.root.name}, but their embeddings are missing. "
        "Save it with `save_embedding_layers=True`, or merge it and save the whole model."
    )
