"""How each kind of identifier is stored and run. Always in float32, on any machine."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from witbench.harness.errors import UserError
from witbench.harness.models.devices import pick_device
from witbench.scorers.encoders.encoder import Encoder, shared_encoder
from witbench.scorers.identifiers import WEIGHTS_FILE, Description, Parts

MAX_TOKENS = 128
_BATCH = 32

Classify = Callable[[Sequence[Parts]], Sequence[float]]


class TextCnn(nn.Module):
    """Kim's sentence classifier: filters of three widths, and the strongest match of each."""

    WIDTHS, FILTERS, EMBEDDING = (3, 4, 5), 100, 128

    def __init__(self, vocabulary: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, self.EMBEDDING)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.filters = nn.ModuleList(
            nn.Conv1d(self.EMBEDDING, self.FILTERS, width) for width in self.WIDTHS
        )
        self.output = nn.Sequential(nn.Dropout(0.5), nn.Linear(len(self.WIDTHS) * self.FILTERS, 2))

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> dict[str, Tensor]:
        # Masked twice, so that a verdict does not depend on the padding of its batch.
        mask = attention_mask[:, None]
        vectors = self.embedding(input_ids).mT * mask
        matches = [
            (layer(nn.functional.pad(vectors, (0, width - 1))).relu() * mask).amax(dim=2)
            for layer, width in zip(self.filters, self.WIDTHS, strict=True)
        ]
        logits = self.output(torch.cat(matches, dim=1))
        loss = {} if labels is None else {"loss": nn.functional.cross_entropy(logits, labels)}
        return {**loss, "logits": logits}


def tokenised(tokenizer: Any, texts: Sequence[Parts]) -> list[dict[str, list[int]]]:
    return [dict(tokenizer(*parts, truncation=True, max_length=MAX_TOKENS)) for parts in texts]


def embedded(encoder: Encoder, texts: Sequence[Parts]) -> np.ndarray:
    readings = encoder.read([" ".join(parts) for parts in texts])
    return torch.stack([reading.embedding for reading in readings]).cpu().numpy()


def load_classifier(folder: Path) -> Any:
    model = AutoModelForSequenceClassification.from_pretrained(
        folder, num_labels=2, dtype=torch.float32, trust_remote_code=False
    )
    if model.config.model_type == "bert":
        # The head reads only the first token, so after the last attention the others can go.
        last = model.bert.encoder.layer[-1].attention.output
        last.register_forward_pre_hook(lambda _, given: tuple(states[:, :1] for states in given))
    return model


def _bert(folder: Path, _: Description) -> Classify:
    return _network(load_classifier(folder), folder)


def _cnn(folder: Path, _: Description) -> Classify:
    weights = load_file(folder / WEIGHTS_FILE)
    model = TextCnn(len(weights["embedding.weight"]))
    model.load_state_dict(weights)
    return _network(model, folder)


def _network(model: nn.Module, folder: Path) -> Classify:
    tokenizer, device = _tokenizer(folder), pick_device()
    model.to(device).eval()

    @torch.inference_mode()
    def classify(texts: Sequence[Parts]) -> list[float]:
        encoded, found = tokenised(tokenizer, texts), []
        for start in range(0, len(encoded), _BATCH):
            batch = tokenizer.pad(encoded[start : start + _BATCH], return_tensors="pt")
            logits = model(**batch.to(device))["logits"]
            found += (logits[:, 1] - logits[:, 0]).tolist()
        return found

    return classify


def _tree(folder: Path, _: Description) -> Classify:
    """Each node asks whether the text has one token. A leaf asks for a negative one."""
    tokenizer = _tokenizer(folder)
    tree = {name: array.tolist() for name, array in load_file(folder / WEIGHTS_FILE).items()}

    def walk(tokens: set[int]) -> float:
        node = 0
        while (token := tree["token"][node]) >= 0:
            node = tree["present" if token in tokens else "absent"][node]
        return float(tree["log_odds"][node])

    return lambda texts: [walk(set(each["input_ids"])) for each in tokenised(tokenizer, texts)]


def _linear(folder: Path, description: Description) -> Classify:
    encoder = shared_encoder(str(description.encoder))
    if encoder.weights_hash != description.encoder_weights:
        raise UserError(f"{description.encoder} has changed under its identifier. Restore it.")
    head = {name: array.numpy() for name, array in load_file(folder / WEIGHTS_FILE).items()}
    return lambda texts: (embedded(encoder, texts) @ head["weights"] + head["bias"]).tolist()


def _tokenizer(folder: Path) -> Any:
    return AutoTokenizer.from_pretrained(folder, trust_remote_code=False)


KINDS = {"bert": _bert, "cnn": _cnn, "tree": _tree, "linear": _linear}
