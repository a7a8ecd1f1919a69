"""Training the identifiers that scikit-learn fits: a decision tree, and a linear head."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.tree import DecisionTreeClassifier
from tqdm import tqdm
from transformers import AutoTokenizer

from witbench.finetune.identifiers.data import IdentifierData, IdentifierSettings, identifier_data
from witbench.finetune.training.job import Folders, Trained
from witbench.harness.models.hub import model_folder
from witbench.scorers.encoders.classifiers import loading
from witbench.scorers.encoders.encoder import Encoder
from witbench.scorers.identifiers import WEIGHTS_FILE, Description, Parts
from witbench.scorers.identifiers.kinds import embedded, tokenised

_TEXTS_AT_ONCE = 2000

Fitted = tuple[dict[str, np.ndarray], float]
"""The weights, and their accuracy on the validation texts."""


class Settings(IdentifierSettings):
    kind: Literal["tree", "linear"]
    """The tree takes only the tokenizer of the base."""


def train(settings: Settings, folders: Folders) -> Trained:
    description = Description(kind=settings.kind, hard_negatives=settings.hard_negatives)
    data = identifier_data(settings, description)
    if settings.kind == "tree":
        weights, accuracy = _tree(data, settings, folders.checkpoint)
    else:
        encoder = Encoder(settings.base)
        description.encoder, description.encoder_weights = settings.base, encoder.weights_hash
        weights, accuracy = _linear(data, encoder)
    save_file(weights, folders.checkpoint / WEIGHTS_FILE)
    description.save(folders.checkpoint)
    return data.trained({"validation_accuracy": round(accuracy, 4)})


def _tree(data: IdentifierData, settings: Settings, folder: Path) -> Fitted:
    with loading(settings.base):
        tokenizer: Any = AutoTokenizer.from_pretrained(
            model_folder(settings.base), trust_remote_code=False
        )
    tokenizer.save_pretrained(folder)
    bag = MultiLabelBinarizer(classes=range(len(tokenizer)), sparse_output=True)
    train, validation = (
        bag.fit_transform([each["input_ids"] for each in tokenised(tokenizer, part.texts)])
        for part in (data.train, data.validation)
    )
    model = DecisionTreeClassifier(random_state=settings.seed).fit(train, data.train.labels)
    tree = model.tree_
    # One more of each class in every leaf keeps the odds finite.
    counts = tree.value[:, 0] * tree.n_node_samples[:, None] + 1
    nodes = {
        "token": tree.feature,
        "absent": tree.children_left,
        "present": tree.children_right,
        "log_odds": np.log(counts[:, 1].round() / counts[:, 0].round()),
    }
    weights = {name: np.ascontiguousarray(array) for name, array in nodes.items()}
    return weights, model.score(validation, data.validation.labels)


def _linear(data: IdentifierData, encoder: Encoder) -> Fitted:
    train, validation = (_vectors(encoder, part.texts) for part in (data.train, data.validation))
    model = LogisticRegression(C=10, max_iter=1000).fit(train, data.train.labels)
    weights = {"weights": np.float32(model.coef_[0]), "bias": np.float32(model.intercept_)}
    accuracy = model.score(validation, data.validation.labels)
    return {name: np.asarray(array) for name, array in weights.items()}, accuracy


def _vectors(encoder: Encoder, texts: Sequence[Parts]) -> np.ndarray:
    starts = tqdm(range(0, len(texts), _TEXTS_AT_ONCE), "encoding")
    return np.concatenate([embedded(encoder, texts[n : n + _TEXTS_AT_ONCE]) for n in starts])
