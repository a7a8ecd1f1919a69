"""Decoding that computes each distinct prompt prefix once and drops rows as they finish."""

import os
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from witbench.harness.models.batching import report_progress
from witbench.systems.engine.attention import RowCache, Step
from witbench.systems.engine.rows import BatchRow, Writer

PREFILL_CELLS = 2048
"""Prompt tokens a forward pass, over all rows. It bounds the activations."""

Prompt = tuple[int, ...]


def decode(model: nn.Module, rows: Sequence[BatchRow], writer: Writer) -> None:
    prompts = [row.request.prompt for row in rows]
    # Every row keeps a token of its own, whose logits start its output.
    shared = min(len(os.path.commonprefix(prompts)), min(map(len, prompts)) - 1)  # noqa: RUF071
    prefix = RowCache(1, shared) if shared else None
    if prefix:
        _prefill(model, [prompts[0][:shared]], prefix)
    longest = min(max(map(len, prompts)) + writer.decoding.max_new_tokens, writer.context_length)
    cache = RowCache(len(rows), longest - shared, prefix)
    logits = _prefill(model, [prompt[shared:] for prompt in prompts], cache)

    live = list(rows)
    while True:
        writer.extend(live, logits)
        _drop_finished(live, cache)
        if not live:
            return
        columns = [len(row.request.prompt) + len(row.tokens) - 1 - shared for row in live]
        step = Step(cache, torch.tensor(columns, device=logits.device)[:, None])
        logits = _forward(model, [row.tokens[-1] for row in live], columns, step, keep=0)


def _drop_finished(live: list[BatchRow], cache: RowCache) -> None:
    """Fill the gaps with the last live rows, so that few buffers move."""
    remaining = sum(row.completion is None for row in live)
    gaps = [place for place in range(remaining) if live[place].completion]
    movers = [place for place in range(remaining, len(live)) if not live[place].completion]
    if gaps:
        cache.move(movers, gaps)
    for gap, mover in zip(gaps, movers, strict=True):
        live[gap] = live[mover]
    del live[remaining:]


def _prefill(model: nn.Module, prompts: Sequence[Prompt], cache: RowCache) -> Tensor:
    """Fill the cache a few columns at a time, and return the logits after each prompt.

    The prompts form a tree, and each of its nodes is one token for the model. Cells past the end
    of a prompt get some other token's keys, which decoding overwrites before it can see them.
    """
    device = next(model.parameters()).device
    longest, stride = max(map(len, prompts)), max(1, PREFILL_CELLS // len(prompts))
    parents = [0] * len(prompts)
    logits: dict[int, Tensor] = {}
    for start in range(0, longest, stride):
        span = range(start, min(start + stride, longest))
        nodes: dict[tuple[int, int, int], int] = {}
        token_of_cell = [0] * (len(prompts) * len(span))
        cell_of_token: dict[int, int] = {}
        for row, prompt in enumerate(prompts):
            for column in span[: max(0, len(prompt) - start)]:
                node = nodes.setdefault((column, parents[row], prompt[column]), len(nodes))
                cell = row * len(span) + column - start
                token_of_cell[cell] = parents[row] = node
                cell_of_token.setdefault(node, cell)
        ending = [row for row, prompt in enumerate(prompts) if len(prompt) - 1 in span]
        step = Step(
            cache,
            torch.tensor(span, device=device).expand(len(prompts), -1),
            torch.tensor(token_of_cell, device=device),
            torch.tensor(list(cell_of_token.values()), device=device),
        )
        report_progress(len(nodes))
        columns, _, tokens = zip(*nodes, strict=True)
        last = torch.tensor([parents[row] for row in ending], dtype=torch.long, device=device)
        logits.update(zip(ending, _forward(model, tokens, columns, step, last), strict=True))
    return torch.stack([logits[row] for row in range(len(prompts))])


def _forward(
    model: nn.Module, tokens: Sequence[int], columns: Sequence[int], step: Step, keep: Tensor | int
) -> Tensor:
    """Logits of the tokens at `keep`, where 0 means all."""
    device = step.columns.device
    logits: Tensor = model(
        input_ids=torch.tensor([tokens], device=device),
        position_ids=torch.tensor([columns], device=device) + step.shared,
        use_cache=False,
        logits_to_keep=keep,
        step=step,
    ).logits
    return logits[0]
