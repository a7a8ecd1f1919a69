"""Training the identifiers that are networks: BERT, and the CNN that it is compared with."""

from typing import Any, Literal

from safetensors.torch import save_file
from transformers import AutoTokenizer, DataCollatorWithPadding, set_seed

from witbench.finetune.identifiers.data import Examples, IdentifierSettings, identifier_data
from witbench.finetune.training.fitting import FitSettings, fit
from witbench.finetune.training.job import Folders, Trained
from witbench.harness.errors import UserError
from witbench.harness.models.hub import folder_hash, model_folder
from witbench.scorers.encoders.classifiers import loading
from witbench.scorers.identifiers import WEIGHTS_FILE, Description
from witbench.scorers.identifiers.kinds import TextCnn, load_classifier, tokenised


class Settings(FitSettings, IdentifierSettings):
    kind: Literal["bert", "cnn"]
    """The CNN takes only the tokenizer of the base."""


def train(settings: Settings, folders: Folders) -> Trained:
    description = Description(kind=settings.kind, hard_negatives=settings.hard_negatives)
    data = identifier_data(settings, description)
    base = model_folder(settings.base)
    set_seed(settings.seed)
    with loading(settings.base):
        tokenizer: Any = AutoTokenizer.from_pretrained(base, trust_remote_code=False)
        if tokenizer.pad_token is None:
            raise UserError(f"{settings.base} has no padding token. Use a BERT-like base.")
        model: Any = TextCnn(len(tokenizer)) if settings.kind == "cnn" else load_classifier(base)
    outcome = fit(
        model,
        (_encoded(tokenizer, data.train), _encoded(tokenizer, data.validation)),
        DataCollatorWithPadding(tokenizer),
        settings,
        folders,
        base_weights=folder_hash(base),
    )
    if settings.kind == "cnn":
        save_file(model.state_dict(), folders.checkpoint / WEIGHTS_FILE)
    else:
        model.save_pretrained(folders.checkpoint)
    tokenizer.save_pretrained(folders.checkpoint)
    description.save(folders.checkpoint)
    return data.trained(outcome)


def _encoded(tokenizer: Any, examples: Examples) -> list[dict[str, Any]]:
    encoded = tokenised(tokenizer, examples.texts)
    return [{**each, "labels": label} for each, label in zip(encoded, examples.labels, strict=True)]
