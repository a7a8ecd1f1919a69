"""The text classifiers behind the `toxicity` scorer and the filters of `witbench data curate`.

Torch is imported only when one is loaded.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from safetensors import SafetensorError

from witbench.harness.errors import UserError, first_line
from witbench.harness.models.hub import model_folder
from witbench.harness.models.process import hide_loading_bars

ENGLISH_TOXICITY = "unitary/toxic-bert"
MULTILINGUAL_TOXICITY = "unitary/multilingual-toxic-xlm-roberta"
TOXIC_FROM = 0.1
MAX_TOKENS = 512

_TOXIC_LABELS = ("toxic", "toxicity")
_BATCH = 16
_RUSSIAN = "вчера вечером сосед рассказал нам очень смешную историю про свою работу"
_MAX_TOKENS_A_WORD = 2.4
"""On that sentence mDeBERTa takes 1.8, the English DeBERTa 2.8 and the English BERT 5.5."""


def default_toxicity_model(language: str) -> str:
    return ENGLISH_TOXICITY if language == "en" else MULTILINGUAL_TOXICITY


class Toxicity:
    """Any sequence classifier that has a label `toxic` or `toxicity`."""

    def __init__(self, name: str, language: str) -> None:
        self._classify = _pipeline("text-classification", name, language)
        labels = list(self._classify.model.config.id2label.values())
        self._label = next((label for label in labels if label.lower() in _TOXIC_LABELS), None)
        if self._label is None:
            raise UserError(f"{name} has no label `toxic`, only: {', '.join(labels)}.")

    def __call__(self, texts: Sequence[str]) -> list[float]:
        # Texts of like length share a batch, which saves padding.
        ordered = sorted(set(texts), key=lambda text: (len(text), text))
        found = self._classify(ordered, top_k=None, truncation=True, batch_size=_BATCH)
        chances = {
            text: next(score["score"] for score in scores if score["label"] == self._label)
            for text, scores in zip(ordered, found, strict=True)
        }
        return [chances[text] for text in texts]


class ZeroShot:
    """An entailment model that shares each text out among any labels."""

    def __init__(self, name: str, language: str, labels: Sequence[str]) -> None:
        self._classify = _pipeline("zero-shot-classification", name, language)
        self._labels = list(labels)
        if self._classify.entailment_id == -1:
            raise UserError(f"{name} has no label `entailment`, so it is not a zero-shot model.")

    def __call__(self, texts: Sequence[str]) -> list[list[float]]:
        """For each text, the labels' chances in their given order."""
        found = self._classify(list(texts), candidate_labels=self._labels, batch_size=_BATCH)
        return [[r["scores"][r["labels"].index(label)] for label in self._labels] for r in found]


def check_vocabulary(tokenizer: Any, name: str, language: str) -> None:
    """A model that never learnt Russian spells its words out in scraps, or not at all."""
    if language != "ru":
        return
    ids = tokenizer(_RUSSIAN, add_special_tokens=False)["input_ids"]
    if tokenizer.unk_token_id in ids or len(ids) > _MAX_TOKENS_A_WORD * len(_RUSSIAN.split()):
        raise UserError(f"{name} does not read Russian: its vocabulary lacks Russian words.")


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Keeps the library's reports off the terminal, and makes its errors a user's."""
    from transformers import logging

    verbosity = logging.get_verbosity()
    hide_loading_bars()
    logging.set_verbosity_error()
    try:
        yield
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise UserError(f"Cannot load {name}: {first_line(error)}.") from None
    finally:
        logging.set_verbosity(verbosity)


def _pipeline(task: Any, name: str, language: str) -> Any:
    """Always in float32, so that a verdict does not depend on the machine."""
    folder = model_folder(name)

    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

    from witbench.harness.models.devices import pick_device

    with loading(name):
        tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        check_vocabulary(tokenizer, name, language)
        model, report = AutoModelForSequenceClassification.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, trust_remote_code=False
        )
        # transformers would give a plain encoder a head of random weights.
        if report["missing_keys"]:
            raise UserError(f"{name} is not a trained classifier.")
        positions = getattr(model.config, "max_position_embeddings", MAX_TOKENS)
        tokenizer.model_max_length = min(tokenizer.model_max_length, positions, MAX_TOKENS)
        return pipeline(task, model=model, tokenizer=tokenizer, device=pick_device())
