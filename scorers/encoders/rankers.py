"""Encoders whose dot product of a set-up's and a punchline's vectors scores the pair."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import torch

from witbench.harness.devices import pick_device
from witbench.harness.errors import UserError, first_line
from witbench.harness.hub import model_folder
from witbench.scorers.encoders import REVISIONS
from witbench.scorers.encoders.encoder import shared_encoder
from witbench.scorers.encoders.heads import Matrix


class Ranker(Protocol):
    def prefixes(self, texts: Sequence[str]) -> Matrix: ...

    def suffixes(self, texts: Sequence[str]) -> Matrix: ...


class _Pinned:
    """Takes its vectors from the pass that `success` makes anyway."""

    def __init__(self, name: str) -> None:
        self._name = name

    def prefixes(self, texts: Sequence[str]) -> Matrix:
        readings = shared_encoder(self._name).read(texts)
        return torch.stack([reading.embedding for reading in readings]).cpu().numpy()

    suffixes = prefixes


class _SentenceTransformer:
    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        folder, device = str(model_folder(name)), str(pick_device())
        try:
            self._model = SentenceTransformer(folder, device=device, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise UserError(
                f"Cannot load the encoder {name}: {first_line(error)}. Give a "
                "sentence-transformers model."
            ) from None
        self._unit = self._model.similarity_fn_name != "dot"

    def prefixes(self, texts: Sequence[str]) -> Matrix:
        return self._model.encode_query(list(texts), normalize_embeddings=self._unit)

    def suffixes(self, texts: Sequence[str]) -> Matrix:
        return self._model.encode_document(list(texts), normalize_embeddings=self._unit)


@lru_cache(maxsize=2)
def load_ranker(name: str, identity: str) -> Ranker:
    """`identity` keeps a checkpoint that was replaced apart from its earlier self."""
    return _Pinned(name) if name in REVISIONS else _SentenceTransformer(name)
