"""Attention and key-value storage for many short rows, plugged into transformers' own models.

The model sees one flat run of tokens with explicit positions, so its matrix products carry no
padding and no token twice. Only attention lays the tokens out in rows.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

ATTENTION = "witbench_rows"

# Architectures whose only contact between tokens is this interface. Each is tested against
# transformers' `generate`.
ARCHITECTURES = frozenset({"gpt2", "llama", "mistral", "gemma", "gemma2", "qwen2", "qwen3"})


class RowCache:
    """Keys and values by layer: one buffer a row, after a prefix that all rows share."""

    def __init__(self, rows: int, columns: int, prefix: "RowCache | None" = None) -> None:
        self.rows, self.columns, self.prefix = rows, columns, prefix
        self.layers: dict[nn.Module, Tensor] = {}

    def layer(self, module: nn.Module, key: Tensor) -> Tensor:
        """The layer's buffer, shaped (key or value, row, head, column, head size)."""
        if module not in self.layers:
            heads, size = key.shape[1], key.shape[-1]
            self.layers[module] = key.new_zeros(2, self.rows, heads, self.columns, size)
        return self.layers[module]

    def move(self, sources: list[int], targets: list[int]) -> None:
        for buffer in self.layers.values():
            buffer[:, targets] = buffer[:, sources]


@dataclass
class Step:
    """How the flat tokens of one forward pass map to a grid of rows and queries."""

    cache: RowCache
    columns: Tensor
    """(row, query): the place of each query in its row's buffer."""
    token_of_cell: Tensor | None = None
    cell_of_token: Tensor | None = None
    """Both are None when the tokens already are the grid, read row by row."""

    def __post_init__(self) -> None:
        self.shared = self.cache.prefix.columns if self.cache.prefix else 0
        self.width = int(self.columns.max()) + 1
        self.row_numbers = torch.arange(len(self.columns), device=self.columns.device)[:, None]
        self._masks: dict[int | None, Tensor] = {}

    def to_grid(self, states: Tensor) -> Tensor:
        """(1, head, token, size) to (row, query, head, size)."""
        flat = states[0].transpose(0, 1)
        if self.token_of_cell is not None:
            flat = flat.index_select(0, self.token_of_cell)
        return flat.unflatten(0, self.columns.shape)  # type: ignore[no-any-return]

    def to_tokens(self, grid: Tensor) -> Tensor:
        flat = grid.flatten(0, 1)
        return flat if self.cell_of_token is None else flat.index_select(0, self.cell_of_token)

    def mask(self, window: int | None) -> Tensor:
        """Zero where a query may look and minus infinity elsewhere; the same for every layer."""
        if window not in self._masks:
            keys = torch.arange(-self.shared, self.width, device=self.columns.device)
            distance = self.columns[:, None, None, :, None] - keys
            hidden = (distance < 0) | (distance >= window) if window else distance < 0
            self._masks[window] = torch.where(hidden, -torch.inf, 0.0)
        return self._masks[window]


def attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    step: Step,
    scaling: float,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    rows, queries = step.columns.shape
    key_heads, size = key.shape[1], key.shape[-1]
    buffer = step.cache.layer(module, key)
    buffer[0][step.row_numbers, :, step.columns] = step.to_grid(key)
    buffer[1][step.row_numbers, :, step.columns] = step.to_grid(value)
    keys, values = buffer[:, :rows, :, : step.width]

    # Heads that share a key head become extra queries, so keys and values are never repeated.
    asked = (step.to_grid(query) * scaling).transpose(1, 2).reshape(rows, key_heads, -1, size)
    scores = asked @ keys.mT
    if step.cache.prefix:
        prefix_keys, prefix_values = step.cache.prefix.layers[module][:, 0]
        scores = torch.cat([torch.einsum("rhqd,hkd->rhqk", asked, prefix_keys), scores], dim=-1)
    if softcap:
        scores = torch.tanh(scores / softcap) * softcap
    masked = scores.unflatten(2, (-1, queries)) + step.mask(sliding_window)
    weights = masked.softmax(dim=-1).flatten(2, 3).to(query.dtype)

    mixed = weights[..., step.shared :] @ values
    if step.cache.prefix:
        mixed += torch.einsum("rhqk,hkd->rhqd", weights[..., : step.shared], prefix_values)
    return step.to_tokens(mixed.view(rows, -1, queries, size).transpose(1, 2))[None], None


AttentionInterface.register(ATTENTION, attend)
