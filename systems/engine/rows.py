"""The outputs of a batch as they grow, and the rules that end them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from witbench.harness.models.batching import report_progress
from witbench.systems.engine.sampling import choose, penalise_repeats
from witbench.systems.engine.settings import Completion, Decoding, Ending, Request

_FIRST_LINE = re.compile(r"\S(?=[^\S\n]*\n)")


@dataclass
class BatchRow:
    request: Request
    tokens: list[int] = field(default_factory=list)
    completion: Completion | None = None

    def __post_init__(self) -> None:
        self.stream = np.random.default_rng(self.request.seed)


@dataclass(frozen=True)
class Writer:
    """Extends rows by one token at a time, whichever loop supplies the logits."""

    tokenizer: PreTrainedTokenizerBase
    end_tokens: tuple[int, ...]
    context_length: int
    decoding: Decoding
    decoder_start: int | None = None
    """Set for an encoder-decoder model, whose output follows this token and not the prompt."""
    banned_tokens: tuple[int, ...] = ()

    def history(self, row: BatchRow) -> tuple[int, ...]:
        opening = row.request.prompt if self.decoder_start is None else (self.decoder_start,)
        return (*opening, *row.tokens)

    def extend(self, rows: Sequence[BatchRow], logits: Tensor) -> None:
        """Add a token to each row, all equally far along, and complete the rows that end."""
        report_progress(len(rows))
        logits = logits.float()
        penalise_repeats(logits, [self.history(row) for row in rows], self.decoding)
        if len(rows[0].tokens) < self.decoding.min_new_tokens:
            logits[:, list(self.end_tokens)] = -math.inf
        if self.banned_tokens:
            logits[:, list(self.banned_tokens)] = -math.inf
        chosen = choose(logits, self.decoding, [row.stream for row in rows])
        for row, token in zip(rows, chosen.tolist(), strict=True):
            self.append_until_complete(row, [token])

    def append_until_complete(self, row: BatchRow, tokens: Sequence[int]) -> Completion | None:
        for token in tokens:
            if row.completion is None:
                row.tokens.append(token)
                row.completion = self._completion(row)
        return row.completion

    def _completion(self, row: BatchRow) -> Completion | None:
        ending = self._ending(row)
        if not (ending or self.decoding.stop or self.decoding.single_line):
            return None
        text = self._text(row.tokens[:-1] if ending == "stop" else row.tokens)
        if (cut := self._stop_position(text, row)) is not None:
            text, ending = text[:cut], "stop"
        return Completion(text, tuple(row.tokens), ending) if ending else None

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
        start = len(self._text(row.tokens[:minimum])) if minimum else 0
        found = [at for stop in self.decoding.stop if (at := text.find(stop, start)) >= 0]
        if self.decoding.single_line and (end := _FIRST_LINE.search(text, max(start - 1, 0))):
            found.append(end.end())
        return min(found, default=None)

    def _text(self, tokens: list[int]) -> str:
        """A letter that the model has no token for shows as U+FFFD, and does not just vanish."""
        if self.decoder_start is None or self.tokenizer.unk_token_id not in tokens:
            return str(self.tokenizer.decode(tokens, skip_special_tokens=True))
        hidden = set(self.tokenizer.all_special_ids) - {self.tokenizer.unk_token_id}
        text = str(self.tokenizer.decode([token for token in tokens if token not in hidden]))
        return text.replace(str(self.tokenizer.unk_token), "\ufffd")
