"""From logits to the next token, with the distribution that transformers' processors give."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from witbench.systems.engine.settings import Decoding


def penalise_repeats(
    logits: Tensor, histories: Sequence[Sequence[int]], decoding: Decoding
) -> None:
    """Apply both repetition settings in place. A history is the prompt and the output so far."""
    if (penalty := decoding.repetition_penalty) != 1:
        cells = _cells([set(history) for history in histories])
        seen = logits[cells]
        logits[cells] = torch.where(seen < 0, seen * penalty, seen / penalty)
    if size := decoding.no_repeat_ngram_size:
        logits[_cells([_completing_an_ngram(history, size) for history in histories])] = -math.inf


def _completing_an_ngram(history: Sequence[int], size: int) -> set[int]:
    opening = history[len(history) - size + 1 :]
    return {
        history[start + size - 1]
        for start in range(len(history) - size + 1)
        if history[start : start + size - 1] == opening
    }


def _cells(tokens_by_row: Sequence[set[int]]) -> tuple[Tensor, Tensor]:
    rows = [row for row, tokens in enumerate(tokens_by_row) for _ in tokens]
    columns = [token for tokens in tokens_by_row for token in tokens]
    return torch.tensor(rows, dtype=torch.long), torch.tensor(columns, dtype=torch.long)


def choose(logits: Tensor, decoding: Decoding, streams: Sequence[np.random.Generator]) -> Tensor:
    """Choose a token for each row. This overwrites `logits`."""
    if decoding.temperature == 0:
        return logits.argmax(dim=-1)
    return _draw(token_weights(logits, decoding), streams)


def token_weights(logits: Tensor, decoding: Decoding) -> Tensor:
    """Unnormalised probabilities after temperature, top-k and top-p. Overwrites `logits`."""
    logits -= logits.amax(dim=-1, keepdim=True)
    if decoding.temperature != 1:
        logits /= decoding.temperature
    if 0 < decoding.top_k < logits.shape[-1]:
        logits.masked_fill_(logits < logits.topk(decoding.top_k).values[:, -1:], -math.inf)
    weights = logits.exp_()
    if decoding.top_p < 1:
        _keep_nucleus(weights, decoding.top_p * weights.sum(dim=-1, keepdim=True), candidates=64)
    return weights


def _keep_nucleus(weights: Tensor, mass: Tensor, candidates: int) -> None:
    """Most nuclei are small, so only the rows that need it look further than `candidates`."""
    top, tokens = weights.topk(min(candidates, weights.shape[-1]))
    reached = top.cumsum(dim=-1)
    wider = (reached[:, -1] < mass[:, 0]) & (candidates < weights.shape[-1])
    wide_rows = weights[wider]
    weights.zero_().scatter_(1, tokens, top.masked_fill(reached - top >= mass, 0))
    if len(wide_rows):
        _keep_nucleus(wide_rows, mass[wider], candidates * 32)
        weights[wider] = wide_rows


def _draw(weights: Tensor, streams: Sequence[np.random.Generator]) -> Tensor:
    """An exact draw in two exponential races: a block of the vocabulary, then a token in it.

    It takes 2√V random numbers a row where one race takes V. And unlike a search in the
    cumulative sum, it is all but immune to the rounding differences between batch sizes.
    """
    rows, vocabulary = weights.shape
    side = math.isqrt(vocabulary - 1) + 1
    clocks = np.stack([stream.standard_exponential((2, side)) for stream in streams])
    times = torch.from_numpy(clocks.astype(np.float32)).to(weights.device).clamp_(min=1e-30)
    whole = vocabulary // side * side
    block_weights = torch.cat(
        [weights[:, :whole].view(rows, -1, side).sum(-1), weights[:, whole:].sum(-1, keepdim=True)],
        dim=1,
    )[:, :side]
    block = (block_weights / times[:, 0, : block_weights.shape[1]]).argmax(dim=-1, keepdim=True)
    tokens = block * side + torch.arange(side, device=weights.device)
    in_block = weights.gather(1, tokens.clamp(max=vocabulary - 1)) * (tokens < vocabulary)
    return tokens.gather(1, (in_block / times[:, 1]).argmax(dim=-1, keepdim=True))[:, 0]
