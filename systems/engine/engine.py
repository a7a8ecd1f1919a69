"""The engine: requests in, completions out, in batches that fit a memory budget."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from transformers import GenerationConfig, PreTrainedTokenizerBase

from witbench.systems.engine import fast_loop, general_loop
from witbench.systems.engine.attention import ARCHITECTURES, ATTENTION
from witbench.systems.engine.packing import pack_linear_layers
from witbench.systems.engine.rows import Row, Writer
from witbench.systems.engine.settings import MAX_ROWS, Completion, Decoding, Request

CPU_BUDGET_BYTES = 3 * 2**30


class Engine:
    """Takes the model over: it is changed in place and is then fit for decoding only."""

    def __init__(
        self,
        model: Any,
        tokenizer: PreTrainedTokenizerBase,
        *,
        max_rows: int = MAX_ROWS,
        budget_bytes: int | None = None,
    ) -> None:
        self.model, self.tokenizer, self.max_rows = model.eval(), tokenizer, max_rows
        self.config = model.config.get_text_config()
        self.context_length: int = getattr(self.config, "max_position_embeddings", sys.maxsize)
        self.budget_bytes = budget_bytes or _default_budget(model.device)
        self.end_tokens = _end_tokens(model, tokenizer)
        # The checkpoint's own sampling defaults must not mix with the settings that were asked for.
        model.generation_config = GenerationConfig()
        self.is_fast = model.config.model_type in ARCHITECTURES
        if self.is_fast:
            model.set_attn_implementation(ATTENTION)
            # An adapter that is still attached reads its base layers' weights.
            if not any("lora_" in name for name, _ in model.named_parameters()):
                pack_linear_layers(model)

    @torch.inference_mode()
    def generate(self, requests: Sequence[Request], decoding: Decoding) -> list[Completion]:
        """A prompt that fills the context gets an empty completion, ending `model_length`."""
        rows = [Row(request, np.random.default_rng(request.seed)) for request in requests]
        writer = Writer(self.tokenizer, self.end_tokens, self.context_length, decoding)
        decode = fast_loop.decode if self.is_fast else general_loop.decode
        fitting = [row for row in rows if len(row.request.prompt) < self.context_length]
        for batch in self._batches(fitting, decoding):
            decode(self.model, batch, writer)
        return [row.completion or Completion("", (), "model_length") for row in rows]

    def _batches(self, rows: list[Row], decoding: Decoding) -> Iterator[list[Row]]:
        """Rows of like length, in an order that does not depend on how they arrived."""
        batch: list[Row] = []
        for row in sorted(rows, key=lambda row: (len(row.request.prompt), row.request)):
            length = len(row.request.prompt)
            if batch and not self._may_join(batch, length, decoding):
                yield batch
                batch = []
            batch.append(row)
        if batch:
            yield batch

    def _may_join(self, batch: list[Row], length: int, decoding: Decoding) -> bool:
        shortest = len(batch[0].request.prompt)
        # Every row attends over as many columns as the longest one has.
        longest_allowed = 2 * shortest + 128 if self.is_fast else shortest
        needed = (len(batch) + 1) * self._row_bytes(length + decoding.max_new_tokens)
        fits = len(batch) < self.max_rows and needed <= self.budget_bytes
        return fits and length <= longest_allowed

    def _row_bytes(self, length: int) -> int:
        """A row's keys and values, and a few float32 copies of its logits."""
        heads = getattr(self.config, "num_attention_heads", 1)
        head_size = getattr(self.config, "head_dim", None) or self.config.hidden_size // heads
        key_size = (getattr(self.config, "num_key_value_heads", None) or heads) * head_size
        per_token = 2 * self.config.num_hidden_layers * key_size * self.model.dtype.itemsize
        return int(min(length, self.context_length) * per_token + 16 * self.config.vocab_size)


def _default_budget(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0] // 2 if device.type == "cuda" else CPU_BUDGET_BYTES


def _end_tokens(model: Any, tokenizer: PreTrainedTokenizerBase) -> tuple[int, ...]:
    declared = model.generation_config.eos_token_id
    tokens = [*(declared if isinstance(declared, list) else [declared]), tokenizer.eos_token_id]
    return tuple(sorted({token for token in tokens if token is not None}))
