"""Answers from a model in training, prompted and drawn as a run of `local/` would."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from inspect_ai.model import ModelOutput
from transformers import GenerationConfig

from witbench.finetune.hooks.isolation import evaluating
from witbench.harness.api.judging import as_output
from witbench.harness.hashing import digest_number
from witbench.harness.items import Item
from witbench.harness.models.manifest import manifest_behind
from witbench.systems.engine import general_loop
from witbench.systems.engine.engine import end_tokens
from witbench.systems.engine.rows import BatchRow, Writer
from witbench.systems.engine.settings import TOO_LONG, Decoding, Request
from witbench.systems.local.prompts import CHAT, LEAD_IN, PLAIN, Prompter


class Sampler:
    """It does without `Engine`, which would leave the model unfit for training."""

    def __init__(
        self, model: Any, tokenizer: Any, form: str | None, decoding: Mapping[str, float]
    ) -> None:
        is_seq2seq, manifest = model.config.is_encoder_decoder, manifest_behind(model)
        usual = PLAIN if is_seq2seq else CHAT if tokenizer.chat_template else LEAD_IN
        form = form or (manifest and manifest.prompt) or usual
        self._prompter = Prompter(tokenizer, form, is_seq2seq)
        self._is_chat, self._goes_on = form == CHAT, form != CHAT and not is_seq2seq
        end_of_turn = self._prompter.chat.end_of_turn if self._is_chat else None
        self._writer = Writer(
            tokenizer,
            end_tokens(model, tokenizer),
            getattr(model.config.get_text_config(), "max_position_embeddings", sys.maxsize),
            Decoding(
                temperature=decoding.get("temperature", 1),
                max_new_tokens=int(decoding["max_tokens"]),
                stop=(end_of_turn,) if end_of_turn else (),
                single_line=self._goes_on,
            ),
            model.generation_config.decoder_start_token_id if is_seq2seq else None,
        )

    def outputs(self, model: Any, items: Sequence[Item], batch_size: int) -> list[ModelOutput]:
        """An item has the same random draws at every step, so that a change is the model's."""
        rows = [
            BatchRow(Request(self._prompter.encode_item(item), digest_number(0, [item.id, 1], 0)))
            for item in items
        ]
        by_length = defaultdict(list)
        for row in rows:
            if len(row.request.prompt) < self._writer.context_length:
                by_length[len(row.request.prompt)].append(row)
        with evaluating(model), self._without_its_own_decoding(model):
            for alike in by_length.values():
                for start in range(0, len(alike), batch_size):
                    general_loop.decode(model, alike[start : start + batch_size], self._writer)
        return list(map(self._output, items, rows))

    def _output(self, item: Item, row: BatchRow) -> ModelOutput:
        done = row.completion or TOO_LONG
        text = done.text
        if self._goes_on and item.first_words and done.tokens:
            # The prompt ended with these, and SentencePiece drops a text's first space.
            decode, prompt = self._prompter.tokenizer.decode, row.request.prompt[-4:]
            before, after = (str(decode([*prompt, *more])) for more in ((), done.tokens[:1]))
            text = item.first_words + " " * after.startswith(f"{before} ") + text.lstrip(" ")
        return as_output(text, chat=self._is_chat, cut_off=done.ending != "stop")

    @contextmanager
    def _without_its_own_decoding(self, model: Any) -> Iterator[None]:
        """transformers would fill in the model's own defaults, such as a repetition penalty."""
        inner = model.get_base_model() if hasattr(model, "get_base_model") else model
        own = inner.generation_config
        inner.generation_config = GenerationConfig(
            decoder_start_token_id=self._writer.decoder_start
        )
        try:
            yield
        finally:
            inner.generation_config = own
