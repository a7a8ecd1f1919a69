"""Giving a model tokens for the letters that it could not read or write."""

import json
import unicodedata
from typing import Any

import torch
from tokenizers.models import Unigram

from witbench.harness.errors import UserError
from witbench.harness.models.embeddings import resize_embeddings
from witbench.systems.local.prompts import missing_letters


def add_letters(model: Any, tokenizer: Any, text: str) -> str:
    """Change both in place, and return the letters of `text` that were added."""
    if not (letters := missing_letters(tokenizer, unicodedata.normalize("NFKC", text))):
        return ""
    core = tokenizer.backend_tokenizer if tokenizer.is_fast else None
    if core is None or not isinstance(core.model, Unigram):
        raise UserError(
            f"The base's tokenizer lacks {' '.join(letters[:20])}, and cannot be extended. Use a "
            "base that has them, such as T5 or mT5."
        )
    known = json.loads(core.to_str())["model"]
    pieces = [(piece, score) for piece, score in known["vocab"]]
    added = tokenizer.convert_ids_to_tokens(list(range(len(pieces), len(tokenizer))))
    rarest = min(score for _, score in pieces)
    # As pieces of the model itself. `add_tokens` would split each word at the new letter.
    pieces += [(piece, rarest) for piece in (*added, *letters)]
    core.model = Unigram(pieces, known["unk_id"], known["byte_fallback"])
    if len(pieces) > model.get_input_embeddings().num_embeddings:
        resize_embeddings(model, len(pieces))
    _initialise(model, tokenizer, letters, first=len(pieces) - len(letters))
    return letters


@torch.no_grad()
def _initialise(model: Any, tokenizer: Any, letters: str, first: int) -> None:
    """Halfway to the bare letter: near enough to learn fast, too far to be written for it."""
    bare = [unicodedata.normalize("NFD", letter.replace("œ", "o"))[0] for letter in letters]
    alike = [
        n if n < first else tokenizer.unk_token_id for n in tokenizer.convert_tokens_to_ids(bare)
    ]
    for table in {model.get_input_embeddings().weight, model.get_output_embeddings().weight}:
        table[first : first + len(letters)] = (table[alike] + table[:first].mean(dim=0)) / 2
