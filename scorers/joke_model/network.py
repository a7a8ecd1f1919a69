"""Running a joke model. It is always in float32, so that no verdict depends on the machine."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from witbench.harness.errors import UserError
from witbench.harness.hashing import digest_files
from witbench.harness.models.batching import report_progress
from witbench.harness.models.devices import pick_device
from witbench.harness.models.hub import model_folder, weight_files
from witbench.harness.models.layers import swap_layers
from witbench.scorers.encoders.classifiers import loading
from witbench.scorers.joke_model import KINDS, Chances, JokeModel, Pair, bare

MAX_TOKENS = 160
"""Of a longer text the end is read, since that is where a punchline stands."""
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 512, 16_384
_REMEMBERED_TEXTS = 100_000


def load_base(folder: Path, max_layers: int | None) -> tuple[Any, Any]:
    """Load the lower layers of an encoder under an untrained head, and its tokenizer."""
    config = AutoConfig.from_pretrained(folder, num_labels=len(KINDS), trust_remote_code=False)
    if max_layers and max_layers < config.num_hidden_layers:
        config.num_hidden_layers = max_layers
    model = AutoModelForSequenceClassification.from_pretrained(
        folder, config=config, dtype=torch.float32, trust_remote_code=False
    )
    return model, AutoTokenizer.from_pretrained(
        folder, truncation_side="left", trust_remote_code=False
    )


def tokenised(tokenizer: Any, pairs: Sequence[Pair]) -> list[list[int]]:
    """A separator token follows the prompt, where there is one."""
    texts = [tokenizer.sep_token.join(filter(None, map(bare, pair))) for pair in pairs]
    return list(tokenizer(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"])


class Network:
    """It remembers what it has read, so that `wit` and `success` share one pass."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model, self._tokenizer = model.to(pick_device()).eval(), tokenizer
        self._known: dict[tuple[int, ...], Chances] = {}
        if hasattr(model, "roberta"):
            # The head reads only the first token, so after the last attention the others can go.
            last = model.roberta.encoder.layer[-1].attention.output
            last.register_forward_pre_hook(lambda _, given: tuple(each[:, :1] for each in given))
            swap_layers(model)

    @torch.inference_mode()
    def read(self, pairs: Sequence[Pair]) -> list[Chances]:
        if len(self._known) > _REMEMBERED_TEXTS:
            self._known.clear()
        texts = list(map(tuple, tokenised(self._tokenizer, pairs)))
        for batch in self._batches(set(texts) - self._known.keys()):
            report_progress(0)
            padded = self._tokenizer.pad({"input_ids": [*map(list, batch)]}, return_tensors="pt")
            rows = self._model(**padded.to(self._model.device)).logits.softmax(dim=1).tolist()
            for text, row in zip(batch, rows, strict=True):
                self._known[text] = dict(zip(KINDS, row, strict=True))
        return [self._known[text] for text in texts]

    def _batches(self, texts: set[tuple[int, ...]]) -> Iterator[list[tuple[int, ...]]]:
        """Texts of like length go together, which leaves next to no padding."""
        longest_first = sorted(texts, key=lambda text: (-len(text), text))
        at_once = _CPU_BATCH_TOKENS if self._model.device.type == "cpu" else _GPU_BATCH_TOKENS
        start = 0
        while start < len(longest_first):
            end = start + at_once // len(longest_first[start])
            yield longest_first[start:end]
            start = end


def load_merged(joke_model: JokeModel) -> tuple[Any, Any]:
    """Load a plain transformers model with the adapter merged in, and its tokenizer."""
    about = joke_model.description
    folder = model_folder(about.base)
    if digest_files(weight_files(folder)) != about.base_weights:
        raise UserError(f"{about.base} has changed since the joke model was trained. Restore it.")
    with loading(str(joke_model.folder)):
        model, tokenizer = load_base(folder, about.layers)
        return PeftModel.from_pretrained(model, joke_model.folder).merge_and_unload(), tokenizer


@lru_cache(maxsize=2)
def shared_network(joke_model: JokeModel) -> Network:
    return Network(*load_merged(joke_model))
