"""The outputs of a batch as they grow, and the rules that end them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from witbench.harness.errors import UserError
from witbench.harness.models.batching import report_progress
from witbench.harness.models.tokenizers import special_tokens
from witbench.systems.engine.reasoning import MARK_TOKENS, closing_mark, split_reasoning
from witbench.systems.engine.sampling import choose, penalise_repeats
from witbench.systems.engine.settings import Completion, Decoding, Ending, Request

_FIRST_LINE = re.compile(r"\S(?=[^\S\n]*\n)")


@dataclass
class BatchRow:
    request: Request
    tokens: list[int] = field(default_factory=list)
    completion: Completion | None = None
    starts_in_reasoning: bool = False

    def __post_init__(self) -> None:
        self.stream = np.random.default_rng(self.request.seed)


@dataclass(frozen=True)
class Writer:
    """Extends rows by one token at a time, whichever loop supplies the logits."""

    tokenizer: PreTrainedTokenizerBase
    model_end_tokens: tuple[int, ...]
    context_length: int
    decoding: Decoding
    decoder_start: int | None = None
    """Set for an encoder-decoder model, whose output follows this token and not the prompt."""
    banned_tokens: tuple[int, ...] = ()

    @cached_property
    def end_tokens(self) -> tuple[int, ...]:
        """The model's own end tokens, and the stop strings that are special tokens."""
        stops = (self._special[stop] for stop in self.decoding.stop if stop in self._special)
        return tuple(sorted({*self.model_end_tokens, *stops}))

    @cached_property
    def _special(self) -> dict[str, int]:
        return special_tokens(self.tokenizer)

    @cached_property
    def _stops_at_text(self) -> bool:
        stops = self.decoding.stop
        return self.decoding.single_line or any(stop not in self._special for stop in stops)

    @cached_property
    def _shown(self) -> dict[int, str]:
        """The special tokens that decoding keeps, as they mark reasoning or are part of a stop."""
        return {
            number: token
            for token, number in self._special.items()
            if token in MARK_TOKENS or any(token in stop for stop in self.decoding.stop)
        }

    def history(self, row: BatchRow) -> tuple[int, ...]:
        opening = row.request.prompt if self.decoder_start is None else (self.decoder_start,)
        return (*opening, *row.tokens)

    def extend(self, rows: Sequence[BatchRow], logits: Tensor) -> None:
        """Add a token to each row, all equally far along, and complete the rows that end."""
        report_progress(len(rows))
        logits = logits.float()
        # An overflow inside the model reaches every logit, so one column tells.
        if logits[:, 0].isnan().any():
            raise UserError(
                "The model's logits are not numbers. If it overflows float16, set `dtype` to "
                "bfloat16 or float32. Otherwise its weights are broken."
            )
        penalise_repeats(logits, [self.history(row) for row in rows], self.decoding)
        if len(rows[0].tokens) < self.decoding.min_new_tokens:
            logits[:, list(self.end_tokens)] = -math.inf
        if self.banned_tokens:
            logits[:, list(self.banned_tokens)] = -math.inf
        if allowed := list(self.decoding.allowed_tokens):
            kept = logits[:, allowed]
            logits.fill_(-math.inf)[:, allowed] = kept
        chosen = choose(logits, self.decoding, [row.stream for row in rows])
        for row, token in zip(rows, chosen.tolist(), strict=True):
            self.append_until_complete(row, [token])

    def append_until_complete(self, row: BatchRow, tokens: Sequence[int]) -> Completion | None:
        if not row.tokens and self.decoder_start is None:
            end = str(self.tokenizer.decode(list(row.request.prompt[-16:])))
            row.starts_in_reasoning = closing_mark(end) is not None
        for token in tokens:
            if row.completion is None:
                row.tokens.append(token)
                row.completion = self._completion(row)
        return row.completion

    def _completion(self, row: BatchRow) -> Completion | None:
        ending = self._ending(row)
        if not (ending or self._stops_at_text):
            return None
        reasoning, text = self._read(row, row.tokens[:-1] if ending == "stop" else row.tokens)
        if (cut := self._stop_position(text, row)) is not None:
            text, ending = text[:cut], "stop"
        if not ending:
            return None
        for token in self._shown.keys() & row.tokens:
            text = text.replace(self._shown[token], "")
        return Completion(text, tuple(row.tokens), ending, reasoning)

    def _ending(self, row: BatchRow) -> Ending | None:
        if row.tokens[-1] in self.end_tokens:
            return "stop"
        if len(row.tokens) >= self.decoding.max_new_tokens:
            return "max_tokens"
        if len(self.history(row)) >= self.context_length:
            return "model_length"
        return None

    def _stop_position(self, text: str, row: BatchRow) -> int | None:
        """Where the text first meets a stop, not counting stops within the minimum length."""
        minimum = self.decoding.min_new_tokens
        start = len(self._read(row, row.tokens[:minimum])[1]) if minimum else 0
        found = [at for stop in self.decoding.stop if (at := text.find(stop, start)) >= 0]
        if self.decoding.single_line and (end := _FIRST_LINE.search(text, max(start - 1, 0))):
            found.append(end.end())
        return min(found, default=None)

    def _read(self, row: BatchRow, tokens: list[int]) -> tuple[str, str]:
        """Decode tokens into reasoning and answer."""
        unknown = None if self.decoder_start is None else self.tokenizer.unk_token_id
        if kept := {*self._shown, unknown}.intersection(tokens):
            hidden = set(self._special.values()) - kept
            text = str(self.tokenizer.decode([token for token in tokens if token not in hidden]))
        else:
            text = str(self.tokenizer.decode(tokens, skip_special_tokens=True))
        if unknown in kept:
            # A letter that a translator has no token for shows, and does not just vanish.
            text = text.replace(str(self.tokenizer.unk_token), "\ufffd")
        return split_reasoning(text, opened=row.starts_in_reasoning)
