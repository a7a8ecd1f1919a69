"""Decoding for encoder-decoder models: each distinct source is encoded once."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig
from transformers.modeling_outputs import BaseModelOutput

from witbench.systems.engine.rows import BatchRow, Writer

ARCHITECTURES = frozenset({"t5", "mt5", "marian"})
"""Each is tested against transformers' `generate`. Others need a forced language token."""

_SOURCES_AT_ONCE = 32
_FINISHED_SHARE = 0.125
"""Dropping rows copies the cache, so it waits until this share of them is finished."""


def decode(model: Any, rows: Sequence[BatchRow], writer: Writer) -> None:
    states, mask = _encode(model, rows)
    if writer.decoding.num_beams > 1:
        _search_beams(model, states, mask, rows, writer)
        return
    held, cache = list(rows), None
    while live := [place for place, row in enumerate(held) if row.completion is None]:
        if cache is not None and len(live) < (1 - _FINISHED_SHARE) * len(held):
            kept = torch.tensor(live, device=mask.device)
            cache.batch_select_indices(kept)
            states, mask = states[kept], mask[kept]
            held, live = [held[place] for place in live], list(range(len(live)))
        output = model(
            encoder_outputs=BaseModelOutput(states),
            attention_mask=mask,
            decoder_input_ids=torch.tensor([writer.history(r)[-1:] for r in held]).to(mask.device),
            cache=cache,
            use_cache=True,
        )
        cache = output.cache
        writer.extend([held[place] for place in live], output.logits[live, -1])


def _encode(model: Any, rows: Sequence[BatchRow]) -> tuple[Tensor, Tensor]:
    """The rows come sorted by length, so a few at a time need next to no padding."""
    sources = list(dict.fromkeys(row.request.prompt for row in rows))
    encoded: dict[tuple[int, ...], Tensor] = {}
    for start in range(0, len(sources), _SOURCES_AT_ONCE):
        batch = sources[start : start + _SOURCES_AT_ONCE]
        ids = pad_sequence([torch.tensor(source) for source in batch], True).to(model.device)
        states = model.get_encoder()(ids, attention_mask=_mask(batch, ids.device)).last_hidden_state
        encoded |= {source: own[: len(source)] for source, own in zip(batch, states, strict=True)}
    prompts = [row.request.prompt for row in rows]
    return pad_sequence([encoded[prompt] for prompt in prompts], True), _mask(prompts, model.device)


def _mask(sources: Sequence[Sequence[int]], device: torch.device) -> Tensor:
    lengths = torch.tensor([[len(source)] for source in sources], device=device)
    return (torch.arange(int(lengths.max()), device=device) < lengths).long()


def _search_beams(
    model: Any, states: Tensor, mask: Tensor, rows: Sequence[BatchRow], writer: Writer
) -> None:
    decoding = writer.decoding
    config = GenerationConfig(
        num_beams=decoding.num_beams,
        max_new_tokens=min(decoding.max_new_tokens, writer.context_length - 1),
        min_new_tokens=decoding.min_new_tokens or None,
        repetition_penalty=decoding.repetition_penalty,
        no_repeat_ngram_size=decoding.no_repeat_ngram_size,
        suppress_tokens=list(writer.banned_tokens) or None,
        decoder_start_token_id=writer.decoder_start,
        eos_token_id=list(writer.end_tokens),
        pad_token_id=writer.end_tokens[0],
    )
    found = model.generate(
        encoder_outputs=BaseModelOutput(states),
        attention_mask=mask,
        generation_config=config,
    )
    for row, tokens in zip(rows, found[:, 1:].tolist(), strict=True):
        writer.append_until_complete(row, tokens)
