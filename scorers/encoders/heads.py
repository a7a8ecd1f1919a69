"""Small heads over an encoder's features, and their file."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from witbench.harness import workspace
from witbench.harness.errors import UserError, first_line

HEADS_FILE = "heads.safetensors"
FORMAT_VERSION = 2
"""Heads of version 1 were trained on texts as written, with their case and punctuation."""

Matrix = NDArray[np.float32]
Features = dict[str, Matrix]
"""Named blocks, each with a row for every pair of prompt and answer."""


@dataclass(frozen=True)
class Head:
    blocks: list[str]
    weights: Matrix
    """A column for the linear part, and one for each hidden unit."""
    biases: list[float]
    mix: list[float]
    """The weights of the hidden units."""
    threshold: float

    def margins(self, features: Features) -> Matrix:
        """An answer passes at zero or more."""
        units = stacked(features, self.blocks) @ self.weights + self.biases
        return np.asarray(units[:, 0] + units[:, 1:].clip(0) @ self.mix - self.threshold)


@dataclass(frozen=True)
class Heads:
    task: str
    encoder: str
    encoder_weights: str
    heads: dict[str, Head]
    reads_bare_words: bool = True

    def save(self, path: Path) -> None:
        about = {
            "format_version": FORMAT_VERSION,
            "task": self.task,
            "encoder": self.encoder,
            "encoder_weights": self.encoder_weights,
            "heads": {
                name: [h.blocks, h.biases, h.mix, h.threshold] for name, h in self.heads.items()
            },
        }
        weights = {name: head.weights.astype(np.float16) for name, head in self.heads.items()}
        workspace.write_atomically(path, save(weights, {"witbench": json.dumps(about)}))


def load_heads(path: Path) -> Heads:
    try:
        with safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()["witbench"])
            if (version := about["format_version"]) > FORMAT_VERSION:
                raise UserError(f"{path} is from a newer witbench. Upgrade it.")
            heads = {
                name: Head(blocks, file.get_tensor(name).astype(np.float32), *rest)
                for name, (blocks, *rest) in about["heads"].items()
            }
    except (OSError, SafetensorError, KeyError, TypeError) as error:
        raise UserError(
            f"Cannot read the heads {path} ({first_line(error)}). Train them with "
            "`witbench train success-heads`."
        ) from None
    return Heads(about["task"], about["encoder"], about["encoder_weights"], heads, version > 1)


def stacked(features: Features, blocks: list[str]) -> Matrix:
    return np.hstack([features[name] for name in blocks])
