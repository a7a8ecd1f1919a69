"""The two kinds of ranker in training: an encoder, then one projection for both sides."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from torch.utils.checkpoint import checkpoint

from witbench.scorers.encoders.rankers import in_groups, load_sentence_transformer, loading_encoder
from witbench.scorers.encoders.rankgen_t5 import Side, is_rankgen, load_rankgen, marked_tokens

COSINE_SCALE = 20
"""Cosines are too close together for a softmax. This is sentence-transformers' own factor."""


class Encoder(nn.Module):
    projection: nn.Module

    @abstractmethod
    def tokens(self, texts: Sequence[str], side: Side) -> dict[str, Tensor]: ...

    @abstractmethod
    def pooled(self, tokens: dict[str, Tensor]) -> Tensor: ...

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    def read(self, texts: Sequence[str], side: Side, at_once: int) -> Tensor:
        """Gradient caching: only the vectors are kept for the loss.

        The backward pass encodes each group again, with the same dropout, and gives it its share
        of the loss's gradient. So the memory is that of one group, whatever the batch.
        """
        device = next(self.parameters()).device

        def pool(group: list[str]) -> Tensor:
            given = self.tokens(group, side).items()
            tokens = {k: v.to(device) if isinstance(v, Tensor) else v for k, v in given}
            if not torch.is_grad_enabled():
                return self.pooled(tokens).float()
            pooled: Tensor = checkpoint(self.pooled, tokens, use_reentrant=False)
            return pooled.float()

        return in_groups(pool, texts, at_once)


class _RankGen(Encoder):
    """Saved in the published layout, with the tokenizer added."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        super().__init__()
        self.model, self._tokenizer = load_rankgen(folder, device)
        self.projection = self.model.projection

    def tokens(self, texts: Sequence[str], side: Side) -> dict[str, Tensor]:
        return marked_tokens(self._tokenizer, texts, side)

    def pooled(self, tokens: dict[str, Tensor]) -> Tensor:
        pooled: Tensor = self.model.pooled(tokens)
        return pooled

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self._tokenizer.save_pretrained(folder)


class _Projection(nn.Linear):
    """Starts as the identity, so that before training the ranker ranks as its base does."""

    def __init__(self, size: int, gain: float, device: torch.device) -> None:
        super().__init__(size, size, device=device)
        nn.init.eye_(self.weight)
        nn.init.zeros_(self.bias)
        self.gain = gain

    def forward(self, input: Tensor) -> Tensor:
        return self.gain * super().forward(input)


class _SentenceEncoder(Encoder):
    """Saved as a sentence-transformers model that is scored by the dot product."""

    projection: _Projection

    def __init__(self, folder: Path, device: torch.device) -> None:
        super().__init__()
        self.model = load_sentence_transformer(folder, device)
        self._unit = self.model.similarity_fn_name != "dot"
        gain = math.sqrt(COSINE_SCALE) if self._unit else 1
        self.projection = _Projection(self.model.get_embedding_dimension(), gain, device)

    def tokens(self, texts: Sequence[str], side: Side) -> dict[str, Tensor]:
        """With the prompts that `encode_query` and `encode_document` will choose."""
        names = ["query"] if side == "prefix" else ["document", "passage", "corpus"]
        prompts = self.model.prompts
        prompt = next((prompts[n] for n in names if n in prompts), None)
        return dict(self.model.preprocess(list(texts), prompt=prompt))

    def pooled(self, tokens: dict[str, Tensor]) -> Tensor:
        # The model adds to the dictionary, which the backward pass needs as it was.
        pooled: Tensor = self.model(dict(tokens))["sentence_embedding"]
        return normalize(pooled) if self._unit else pooled

    def save(self, folder: Path) -> None:
        from sentence_transformers.base.modules import Dense, Normalize

        if self._unit and not isinstance(self.model[-1], Normalize):
            self.model.append(Normalize())
        weight, bias = (self.projection.gain * p.detach() for p in self.projection.parameters())
        self.model.append(Dense(len(bias), len(bias), True, nn.Identity(), weight, bias))
        self.model.similarity_fn_name = "dot"
        self.model.save(str(folder), create_model_card=False)


def trainable_encoder(name: str, device: torch.device) -> Encoder:
    with loading_encoder(name) as folder:
        return (_RankGen if is_rankgen(folder) else _SentenceEncoder)(folder, device).eval()
