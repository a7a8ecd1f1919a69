"""Letters that a tokenizer has no token for. T5's lacks `œ`, `À` and others that French needs."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase


def missing_letters(tokenizer: "PreTrainedTokenizerBase", text: str) -> str:
    unknown = tokenizer.unk_token_id
    letters = [letter for letter in dict.fromkeys(text) if not letter.isspace()]
    encoded = tokenizer(letters, add_special_tokens=False).input_ids
    return "".join(letter for letter, ids in zip(letters, encoded, strict=True) if unknown in ids)
