"""The engine: requests in, completions out, in batches that fit a memory budget."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import GenerationConfig, PreTrainedConfig, PreTrainedTokenizerBase

from witbench.harness.errors import UserError
from witbench.harness.models.layers import swap_layers
from witbench.systems.engine import fast_loop, general_loop, seq2seq_loop
from witbench.systems.engine.attention import ARCHITECTURES, ATTENTION
from witbench.systems.engine.rows import BatchRow, Writer
from witbench.systems.engine.settings import MAX_ROWS, TOO_LONG, Completion, Decoding, Request

CPU_BUDGET_BYTES = 3 * 2**30
MAX_SOURCE_TOKENS = 1024
"""T5 has no limit of its own, and its attention grows with the square."""


class Engine:
    """Decodes with a model, which it changes in place and leaves fit for nothing else."""

    def __init__(
        self,
        model: Any,
        tokenizer: PreTrainedTokenizerBase,
        *,
        max_rows: int = MAX_ROWS,
        budget_bytes: int | None = None,
    ) -> None:
        self.model, self.tokenizer, self.max_rows = model.eval(), tokenizer, max_rows
        self.is_seq2seq: bool = model.config.is_encoder_decoder
        self.config = model.config if self.is_seq2seq else model.config.get_text_config()
        longest = MAX_SOURCE_TOKENS if self.is_seq2seq else sys.maxsize
        self.context_length: int = getattr(self.config, "max_position_embeddings", longest)
        self.budget_bytes = budget_bytes or _default_budget(model.device)
        self.end_tokens = end_tokens(model, tokenizer)
        self._table_rows = len(model.get_input_embeddings().weight)
        self._seq2seq_rules = _seq2seq_rules(model) if self.is_seq2seq else {}
        # The checkpoint's own sampling defaults must not mix with the settings that were asked for.
        model.generation_config = GenerationConfig()
        self._decode = general_loop.decode
        if self.is_seq2seq:
            self._decode = seq2seq_loop.decode
            if model.device.type == "cpu":
                # For one query a row, the fused kernel is slower here than two plain products.
                _set_attention(model, "eager")
        elif model.config.model_type in ARCHITECTURES:
            self._decode = fast_loop.decode
            _set_attention(model, ATTENTION)
        self.is_fast = self._decode is not general_loop.decode
        if self.is_fast:
            swap_layers(model)

    @torch.inference_mode()
    def generate(self, requests: Sequence[Request], decoding: Decoding) -> list[Completion]:
        rows = [BatchRow(request) for request in requests]
        if decoding.num_beams > 1 and not self.is_seq2seq:
            raise UserError("Beam search is for seq2seq models. Leave out `num_beams`.")
        if (highest := max((max(r.prompt) for r in requests), default=0)) >= self._table_rows:
            raise UserError(
                f"The prompt has the token {self.tokenizer.decode([highest])!r}, for which the "
                "model has no embedding. Save the model and its tokenizer together."
            )
        context = min(self.context_length, decoding.max_length or sys.maxsize)
        writer = Writer(self.tokenizer, self.end_tokens, context, decoding, **self._seq2seq_rules)
        fitting = [row for row in rows if len(row.request.prompt) < context]
        for batch in self._batches(fitting, decoding):
            self._decode(self.model, batch, writer)
        return [row.completion or TOO_LONG for row in rows]

    def _batches(self, rows: list[BatchRow], decoding: Decoding) -> Iterator[list[BatchRow]]:
        """Batch rows of like length, in an order that does not depend on how they arrived."""
        batch: list[BatchRow] = []
        for row in sorted(rows, key=lambda row: (len(row.request.prompt), row.request)):
            length = len(row.request.prompt)
            if batch and not self._may_join(batch, length, decoding):
                yield batch
                batch = []
            batch.append(row)
        if batch:
            yield batch

    def _may_join(self, batch: list[BatchRow], length: int, decoding: Decoding) -> bool:
        shortest = len(batch[0].request.prompt)
        # Every row attends over as many columns as the longest one has.
        longest_allowed = 2 * shortest + 128 if self.is_fast else shortest
        rows = (len(batch) + 1) * decoding.num_beams
        needed = rows * self._row_bytes(length + decoding.max_new_tokens)
        fits = rows <= self.max_rows and needed <= self.budget_bytes
        return fits and length <= longest_allowed

    def _row_bytes(self, length: int) -> int:
        """Estimate a row's memory: its keys and values, and a few float32 copies of its logits."""
        heads = getattr(self.config, "num_attention_heads", 1)
        head_size = getattr(self.config, "head_dim", None) or self.config.hidden_size // heads
        key_size = (getattr(self.config, "num_key_value_heads", None) or heads) * head_size
        per_token = 2 * self.config.num_hidden_layers * key_size * self.model.dtype.itemsize
        return int(min(length, self.context_length) * per_token + 16 * self.config.vocab_size)


def _set_attention(model: Any, name: str) -> None:
    model.set_attn_implementation(name)
    # T5's two stacks, and a layer that PEFT has copied, hold configurations of their own.
    for layer in model.modules():
        if isinstance(getattr(layer, "config", None), PreTrainedConfig):
            layer.config._attn_implementation = name


def _default_budget(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0] // 2 if device.type == "cuda" else CPU_BUDGET_BYTES


def end_tokens(model: Any, tokenizer: PreTrainedTokenizerBase) -> tuple[int, ...]:
    declared = model.generation_config.eos_token_id
    tokens = [*(declared if isinstance(declared, list) else [declared]), tokenizer.eos_token_id]
    return tuple(sorted({token for token in tokens if token is not None}))


def _seq2seq_rules(model: Any) -> dict[str, Any]:
    if model.config.model_type not in seq2seq_loop.ARCHITECTURES:
        raise UserError(
            f"`local/` does not run {model.config.model_type} models. Of seq2seq models, use "
            f"one of: {', '.join(sorted(seq2seq_loop.ARCHITECTURES))}."
        )
    declared = model.generation_config
    start = declared.decoder_start_token_id
    return {
        "decoder_start": model.config.pad_token_id if start is None else start,
        # Marian must never write its padding token.
        "banned_tokens": tuple(word[0] for word in declared.bad_words_ids or () if len(word) == 1),
    }
