"""Changing the size of a model's vocabulary."""

from typing import Any

import torch


@torch.no_grad()
def resize_embeddings(model: Any, size: int) -> None:
    """Resize the input table and the output layer, and keep the rows that they have.

    transformers ties the two anew in every T5 and mT5, which overwrites an output layer that has
    weights of its own.
    """
    head = model.get_output_embeddings().weight
    was_tied = head is model.get_input_embeddings().weight
    model.resize_token_embeddings(size, mean_resizing=False)
    if not was_tied:
        rows = model.get_output_embeddings().weight.clone()
        rows[: len(head)] = head[:size]
        model.get_output_embeddings().weight = torch.nn.Parameter(rows, head.requires_grad)


@torch.no_grad()
def prepare_new_rows(model: Any, first: int) -> None:
    """Ready the rows from `first` for an adapter's weights.

    Input rows become NaN, so that any that is never loaded can be found. Output rows get the mean,
    as in PEFT, which does not always save an output layer that it did not train.
    """
    head = model.get_output_embeddings().weight
    head[first:] = head[:first].mean(dim=0)
    model.get_input_embeddings().weight[first:] = torch.nan


@torch.no_grad()
def has_blank_rows(model: Any, tokens: range) -> bool:
    """Tell whether reading or writing these tokens, through any adapter, meets a blank row."""
    is_seq2seq = model.config.is_encoder_decoder
    ids = torch.tensor([tokens], device=model.device)
    readers = (model.get_encoder(), model.get_decoder()) if is_seq2seq else (model,)
    read = [reader.get_input_embeddings()(ids) for reader in readers]
    head = model.get_output_embeddings()
    written = head(read[0].new_ones(1, 1, head.weight.shape[1]))
    return any(values.isnan().any() for values in (*read, written))
