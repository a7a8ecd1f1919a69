"""RankGen's published layout: a T5 encoder and a projection, loaded without its remote code."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from transformers import AutoTokenizer, T5Config, T5EncoderModel, T5PreTrainedModel

from witbench.harness.errors import UserError, first_line
from witbench.harness.models.hub import weight_files
from witbench.harness.models.process import hide_loading_bars

Side = Literal["prefix", "suffix"]

TOKENIZER = "google/t5-v1_1-base"
"""The published checkpoints hold none. Every size of T5 1.1 has this one."""
_MARKERS = {"prefix": "pre ", "suffix": "suffi "}
_MAX_TOKENS = {"prefix": 512, "suffix": 128}

LOADING_ERRORS = (OSError, ValueError, RuntimeError, SafetensorError, pickle.PickleError)


class T5EncoderWithProjection(T5PreTrainedModel):
    def __init__(self, config: T5Config) -> None:
        super().__init__(config)
        self.t5_encoder = T5EncoderModel(config)
        self.projection = nn.Linear(config.d_model, config.d_model, bias=False)
        self.post_init()  # type: ignore[no-untyped-call]

    def pooled(self, tokens: dict[str, Tensor]) -> Tensor:
        states: Tensor = self.t5_encoder(**tokens).last_hidden_state
        return states[:, 0]


def is_rankgen(folder: Path) -> bool:
    """Goes by the names of the weights, since the configuration is that of any T5."""
    for path in weight_files(folder)[:1]:
        if path.suffix == ".safetensors":
            names = safe_open(path, "numpy").keys()
        else:
            names = torch.load(path, map_location="meta", weights_only=True)
        return any(name.startswith("t5_encoder.") for name in names)
    return False


def load_rankgen(folder: Path, device: torch.device) -> tuple[Any, Any]:
    """The model in float32, and its tokenizer."""
    hide_loading_bars()
    kind: Any = T5EncoderWithProjection
    model, report = kind.from_pretrained(
        folder, dtype=torch.float32, device_map=device, output_loading_info=True
    )
    if missing := sorted(report["missing_keys"]):
        raise UserError(f"{folder} lacks the RankGen weight {missing[0]}. Copy it again.")
    # It names the code that is not run, and that a saved copy would not hold.
    vars(model.config).pop("auto_map", None)
    has_own = any(folder.glob("tokenizer*.json")) or (folder / "spiece.model").exists()
    try:
        tokenizer = AutoTokenizer.from_pretrained(
            folder if has_own else TOKENIZER, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot load RankGen's tokenizer ({first_line(error)}). Save that of {TOKENIZER} "
            f"in {folder}."
        ) from None
    return model, tokenizer


def marked_tokens(tokenizer: Any, texts: Sequence[str], side: Side) -> dict[str, Tensor]:
    marked = [_MARKERS[side] + text for text in texts]
    limits = {"truncation": True, "max_length": _MAX_TOKENS[side]}
    tokens = tokenizer(marked, padding=True, padding_side="right", return_tensors="pt", **limits)
    return {key: tokens[key] for key in ("input_ids", "attention_mask")}
