"""A mean-pooling BERT encoder that reads each text once, however many scorers ask."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from witbench.harness.errors import UserError, first_line
from witbench.harness.hashing import digest_files
from witbench.harness.models.devices import pick_device
from witbench.harness.models.hub import model_folder, weight_files
from witbench.harness.models.process import hide_loading_bars

MAX_TOKENS = 128
"""Of a longer text, the first and the last half of this many are read."""
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 512, 4096
"""Small batches have next to no padding, which only a CPU pays for in full."""
_REMEMBERED_TEXTS = 30_000


@dataclass(frozen=True)
class Reading:
    tokens: list[int]
    middle: Tensor
    """The mean state of its own tokens at `Encoder.middle_layer`."""
    embedding: Tensor
    """The unit vector that sentence-transformers gives."""


class Encoder:
    """Always in float32, so that a verdict does not depend on the machine."""

    def __init__(self, name: str) -> None:
        folder = model_folder(name)
        hide_loading_bars()
        try:
            self.tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)
            self.model: Any = transformers.AutoModel.from_pretrained(
                folder, attn_implementation="eager", dtype=torch.float32, device_map=pick_device()
            )
        except (OSError, ValueError) as error:
            raise UserError(f"Cannot load {name}: {first_line(error)}. Copy it again.") from None
        if self.tokenizer.sep_token_id is None or self.tokenizer.cls_token_id is None:
            raise UserError(f"{name} is not a BERT-like sentence encoder. Choose one that is.")
        self.weights_hash = digest_files(weight_files(folder))
        self.middle_layer: int = 2 * self.model.config.num_hidden_layers // 3
        self._readings: dict[str, Reading] = {}

    def read(self, texts: Sequence[str]) -> list[Reading]:
        if len(self._readings) > _REMEMBERED_TEXTS:
            self._readings.clear()
        new = [text for text in dict.fromkeys(texts) if text not in self._readings]
        encoded = self.tokenizer(new, add_special_tokens=False, verbose=False) if new else {}
        tokens = [_shortened(ids) for ids in encoded.get("input_ids", [])]
        for places, ids, mask in self.batches(tokens):
            states = self.states(ids, mask).hidden_states
            own = mask & mask.roll(-1, dims=1)
            own[:, [0, -1]] = False
            middles = masked_mean(states[self.middle_layer], own)
            embeddings = normalize(masked_mean(states[-1], mask))
            for place, middle, embedding in zip(places, middles, embeddings, strict=True):
                self._readings[new[place]] = Reading(tokens[place], middle, embedding)
        return [self._readings[text] for text in texts]

    def batches(self, texts: Sequence[list[int]]) -> Iterator[tuple[list[int], Tensor, Tensor]]:
        """Texts of like length: their places, their ids with the special tokens, and their mask."""
        start, end = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        order = sorted(range(len(texts)), key=lambda place: -len(texts[place]))
        at_once = _CPU_BATCH_TOKENS if self.model.device.type == "cpu" else _GPU_BATCH_TOKENS
        while order:
            count = max(1, at_once // (len(texts[order[0]]) + 2))
            places, order = order[:count], order[count:]
            rows = [torch.tensor([start, *texts[place], end]) for place in places]
            ids = pad_sequence(rows, True, self.tokenizer.pad_token_id).to(self.model.device)
            mask = torch.arange(ids.shape[1]) < torch.tensor([[len(row)] for row in rows])
            yield places, ids, mask.to(ids.device)

    @torch.no_grad()
    def states(self, ids: Tensor, mask: Tensor, *, attentions: bool = False) -> Any:
        return self.model(
            input_ids=ids,
            attention_mask=mask.long(),
            output_hidden_states=True,
            output_attentions=attentions,
        )

    def is_content(self, ids: Tensor) -> Tensor:
        """Tokens with three letters or more, which leaves out punctuation and most particles."""
        distinct, places = ids.unique(return_inverse=True)
        pieces = self.tokenizer.convert_ids_to_tokens(distinct.tolist())
        lettered = [bool(re.fullmatch(r"\W*\w{3,}", piece)) for piece in pieces]
        return torch.tensor(lettered, device=ids.device)[places]


@lru_cache(maxsize=2)
def shared_encoder(name: str) -> Encoder:
    return Encoder(name)


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Over the second axis; zero where the mask is empty."""
    weights = mask / mask.sum(dim=1, keepdim=True).clamp(min=1)
    return torch.einsum("bt,bt...->b...", weights, states)


def _shortened(tokens: list[int]) -> list[int]:
    half = MAX_TOKENS // 2
    return tokens if len(tokens) <= MAX_TOKENS else tokens[:half] + tokens[-half:]
