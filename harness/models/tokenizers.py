"""Loading a tokenizer as its files describe it."""

import json
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer, TokenizersBackend
from transformers.convert_slow_tokenizer import SentencePieceExtractor


def read_tokenizer(folder: Path) -> Any:
    """Load the tokenizer in a folder, and run no code from it.

    transformers rebuilds a tokenizer with the algorithm that is usual for its class. A Unigram
    vocabulary under `LlamaTokenizer`, as RuAdapt has, would then be read letter by letter.
    """
    tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if not tokenizer.is_fast or type(tokenizer) is TokenizersBackend:
        return tokenizer
    if _algorithm(folder) in (None, type(tokenizer.backend_tokenizer.model).__name__):
        return tokenizer
    # The files may leave the start and end tokens to the class.
    return TokenizersBackend.from_pretrained(folder, **tokenizer.special_tokens_map)


def special_tokens(tokenizer: Any) -> dict[str, int]:
    """Give the id of each token that decoding skips. `all_special_ids` lists only some."""
    added = tokenizer.added_tokens_decoder.items()
    named = zip(tokenizer.all_special_tokens, tokenizer.all_special_ids, strict=True)
    return {token.content: number for number, token in added if token.special} | dict(named)


def _algorithm(folder: Path) -> str | None:
    """Name the algorithm that the files were made for, if they say."""
    if (path := folder / "tokenizer.json").exists():
        saved: str | None = json.loads(path.read_bytes())["model"].get("type")
        return saved
    if (path := folder / "tokenizer.model").exists():
        is_unigram = SentencePieceExtractor(str(path)).proto.trainer_spec.model_type == 1
        return "Unigram" if is_unigram else None
    return None
