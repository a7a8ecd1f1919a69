"""Decoding for any other architecture: transformers runs the model, and our rules pick tokens."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import GenerationConfig

from witbench.systems.engine.rows import BatchRow, Writer


def decode(model: Any, rows: Sequence[BatchRow], writer: Writer) -> None:
    """The prompts must be equally long: not every architecture ignores padding."""

    def force_our_choice(_: Tensor, scores: Tensor) -> Tensor:
        live = [place for place, row in enumerate(rows) if row.completion is None]
        writer.extend([rows[place] for place in live], scores[live])
        forced = torch.full_like(scores, -torch.inf)
        forced[range(len(rows)), [row.tokens[-1] for row in rows]] = 0
        return forced

    def finished(tokens: Tensor, *_: Any, **__: Any) -> Tensor:
        return torch.tensor([row.completion is not None for row in rows], device=tokens.device)

    prompts = torch.tensor([row.request.prompt for row in rows], device=model.device)
    model.generate(
        input_ids=prompts,
        attention_mask=torch.ones_like(prompts),
        generation_config=GenerationConfig(max_new_tokens=writer.decoding.max_new_tokens),
        logits_processor=[force_our_choice],
        stopping_criteria=[finished],
    )
