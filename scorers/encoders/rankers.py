"""Encoders whose dot product of a set-up's and a punchline's vectors scores the pair."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from witbench.harness.errors import UserError, first_line
from witbench.harness.models.devices import pick_device
from witbench.harness.models.hub import model_folder
from witbench.harness.models.process import hide_loading_bars
from witbench.scorers.encoders import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from witbench.scorers.encoders.encoder import shared_encoder
from witbench.scorers.encoders.heads import Matrix
from witbench.scorers.encoders.rankgen_t5 import (
    LOADING_ERRORS,
    Side,
    is_rankgen,
    load_rankgen,
    marked_tokens,
)

_TEXTS_AT_ONCE = 64
_REMEDY = "Give a RankGen checkpoint or a sentence-transformers model."


class Ranker(Protocol):
    def prefixes(self, texts: Sequence[str]) -> Matrix: ...

    def suffixes(self, texts: Sequence[str]) -> Matrix: ...


class _Pinned:
    """It shares one load of the encoder with the other scorers."""

    def __init__(self, name: str) -> None:
        self._name = name

    def prefixes(self, texts: Sequence[str]) -> Matrix:
        readings = shared_encoder(self._name).read(texts)
        return torch.stack([reading.embedding for reading in readings]).cpu().numpy()

    suffixes = prefixes


class _SentenceTransformer:
    def __init__(self, folder: Path) -> None:
        self._model = load_sentence_transformer(folder, pick_device())
        self._unit = self._model.similarity_fn_name != "dot"

    def prefixes(self, texts: Sequence[str]) -> Matrix:
        return np.asarray(self._model.encode_query(list(texts), normalize_embeddings=self._unit))

    def suffixes(self, texts: Sequence[str]) -> Matrix:
        return np.asarray(self._model.encode_document(list(texts), normalize_embeddings=self._unit))


class _RankGen:
    def __init__(self, folder: Path) -> None:
        self._model, self._tokenizer = load_rankgen(folder, pick_device())

    def prefixes(self, texts: Sequence[str]) -> Matrix:
        return self._vectors(texts, "prefix")

    def suffixes(self, texts: Sequence[str]) -> Matrix:
        return self._vectors(texts, "suffix")

    @torch.no_grad()
    def _vectors(self, texts: Sequence[str], side: Side) -> Matrix:
        def embed(group: list[str]) -> Tensor:
            tokens = marked_tokens(self._tokenizer, group, side)
            pooled = self._model.pooled({k: v.to(self._model.device) for k, v in tokens.items()})
            vectors: Tensor = self._model.projection(pooled)
            return vectors

        return in_groups(embed, texts, _TEXTS_AT_ONCE).cpu().numpy()


@lru_cache(maxsize=2)
def load_ranker(name: str, identity: str) -> Ranker:
    """`identity` keeps a checkpoint that was replaced apart from its earlier self."""
    if name in (DEFAULT_ENCODER, MULTILINGUAL_ENCODER):
        return _Pinned(name)
    with loading_encoder(name) as folder:
        return _RankGen(folder) if is_rankgen(folder) else _SentenceTransformer(folder)


@contextmanager
def loading_encoder(name: str) -> Iterator[Path]:
    """Gives its folder, and turns a library's complaint about the files into a `UserError`."""
    folder = model_folder(name)
    if (folder / "adapter_config.json").exists() and not (folder / "modules.json").exists():
        raise UserError(f"{name} is an adapter, not an encoder. {_REMEDY}")
    try:
        yield folder
    except LOADING_ERRORS as error:
        raise UserError(f"Cannot load the encoder {name}: {first_line(error)}. {_REMEDY}") from None


def load_sentence_transformer(folder: Path, device: torch.device) -> Any:
    from sentence_transformers import SentenceTransformer

    hide_loading_bars()
    model = SentenceTransformer(str(folder), device=str(device), trust_remote_code=False).float()
    # Any language model loads, and fails only on its first texts if it is no encoder.
    model.encode(["Why?", "Just so."])
    return model


def in_groups(embed: Callable[[list[str]], Tensor], texts: Sequence[str], size: int) -> Tensor:
    """Texts of like length go together, which spares the padding. The order is kept."""
    order = sorted(range(len(texts)), key=lambda place: len(texts[place]))
    groups = [order[start : start + size] for start in range(0, len(order), size)]
    vectors = torch.cat([embed([texts[place] for place in group]) for group in groups])
    return vectors[torch.tensor(order).argsort()]
