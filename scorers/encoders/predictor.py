"""The ridge regressions behind `funniness`, what they read of a joke, and their file."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from witbench.harness import workspace
from witbench.harness.data.jokes import two_parts
from witbench.harness.errors import UserError, first_line
from witbench.harness.hashing import digest_number
from witbench.harness.measures import Array
from witbench.harness.text import one_line, words
from witbench.scorers.encoders.heads import Features, Matrix, stacked

if TYPE_CHECKING:
    from witbench.scorers.encoders.encoder import Encoder

PREDICTOR_FILE = "funniness.safetensors"
FORMAT_VERSION = 1

Block = Literal["middle", "embedding", "joke", "links", "shift", "answer"]
"""The first two are of a `Reading`. The others are `pair_features`, and cost two more passes."""

_KEY_WORDS = 100
_PLAIN_MARKS = str.maketrans("ё“”«»„‘’`–—", 'е"""""\'\'\'--')


def plain_form(joke: str) -> str:
    """Case, quotes, spacing and the last full stop tell where a joke was collected, and no more."""
    text = re.sub(r" (?=[,.!?;:])", "", one_line(joke).lower().translate(_PLAIN_MARKS))
    return text.rstrip(".!… ") + "."


def joke_features(encoder: "Encoder", jokes: Sequence[str], blocks: Sequence[str]) -> Features:
    from witbench.scorers.encoders.features import pair_features

    texts = [plain_form(joke) for joke in jokes]
    readings = encoder.read(texts)
    found = {
        "middle": np.stack([reading.middle.cpu().numpy() for reading in readings]),
        "embedding": np.stack([reading.embedding.cpu().numpy() for reading in readings]),
    }
    if set(blocks) - set(found):
        found |= pair_features(encoder, [two_parts(text) for text in texts])
    return {name: found[name] for name in blocks}


def text_key(tokens: Sequence[str]) -> int:
    return digest_number(" ".join(tokens[:_KEY_WORDS]))


@dataclass(frozen=True)
class Predictor:
    """A model for each fold of the rated jokes, fitted without that fold."""

    language: str
    encoder: str
    encoder_weights: str
    blocks: list[str]
    weights: Matrix
    """A column a fold. The last row holds the intercepts."""
    seen: dict[int, int]
    """The fold of each rated joke and of its set-up, by `text_key`."""

    def fold_of(self, joke: str) -> int | None:
        """That of the longest rated joke or set-up with which this one starts."""
        tokens = words(plain_form(joke))[:_KEY_WORDS]
        keys = (text_key(tokens[:end]) for end in range(len(tokens), 0, -1))
        return next((self.seen[key] for key in keys if key in self.seen), None)

    def predict(self, features: Features, folds: Sequence[int | None]) -> Array:
        """From 0 to 1, by the model that never saw the joke, or else by the mean of all."""
        each = stacked(features, self.blocks).astype(float) @ self.weights[:-1] + self.weights[-1]
        chosen = [row.mean() if f is None else row[f] for row, f in zip(each, folds, strict=True)]
        return np.array(chosen).clip(0, 1)

    def save(self, path: Path) -> None:
        about = {
            "format_version": FORMAT_VERSION,
            "language": self.language,
            "encoder": self.encoder,
            "encoder_weights": self.encoder_weights,
            "blocks": self.blocks,
        }
        keys = sorted(self.seen)
        tensors: dict[str, np.ndarray] = {
            "weights": np.ascontiguousarray(self.weights),
            "keys": np.array(keys, np.int64),
            "folds": np.array([self.seen[key] for key in keys], np.uint8),
        }
        workspace.write_atomically(path, save(tensors, {"witbench": json.dumps(about)}))


def load_predictor(path: Path) -> Predictor:
    try:
        with safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()["witbench"])
            if about.pop("format_version") != FORMAT_VERSION:
                raise UserError(f"{path} is from a newer witbench. Upgrade it.")
            keys, folds = (file.get_tensor(name).tolist() for name in ("keys", "folds"))
            seen = dict(zip(keys, folds, strict=True))
            return Predictor(**about, weights=file.get_tensor("weights"), seen=seen)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise UserError(
            f"Cannot read the predictor {path} ({first_line(error)}). Train one with "
            "`witbench train funniness`."
        ) from None
