"""Models that are checked before any work, and whose results outlive a kill."""

import gc
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.models.hub import folder_hash, model_folder
from witbench.scorers.encoders.classifiers import check_vocabulary, loading
from witbench.scorers.encoders.heads import Matrix

CACHE_VERSION = 1
ENCODERS = {
    "en": "sentence-transformers/all-mpnet-base-v2",
    "ru": "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
}

Compute = Callable[[Sequence[str]], ArrayLike]


@dataclass(frozen=True)
class CachedModel:
    """Holds no weights between calls, so that only one model is in memory at a time."""

    name: str
    weights: str
    load: Callable[[], Compute]
    cache: Path
    chunk: int
    """The texts between two saves, and so the most that a kill loses."""

    def results(self, texts: Sequence[str], activity: str) -> Matrix:
        """Give a row of numbers for each text, computing only those that are not cached."""
        self.cache.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.cache, timeout=60)) as store:
                store.execute("CREATE TABLE IF NOT EXISTS results (text TEXT PRIMARY KEY, row)")
                self._add_missing(store, texts, activity)
                gc.collect()
                return _matrix(store, texts)
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"Cannot use the cache {self.cache} ({error}). Check the free space, or delete it."
            ) from None

    def _add_missing(self, store: sqlite3.Connection, texts: Sequence[str], activity: str) -> None:
        distinct = dict.fromkeys(texts)
        missing = sorted((text for text in distinct if _stored(store, text) is None), key=len)
        if not missing:
            return
        compute = self.load()
        done = len(distinct) - len(missing)
        with tqdm(desc=activity, total=len(distinct), initial=done, unit=" jokes") as progress:
            for start in range(0, len(missing), self.chunk):
                chunk = missing[start : start + self.chunk]
                if not np.isfinite(found := np.asarray(compute(chunk), "<f4")).all():
                    raise UserError(f"{self.name} gives results that are not numbers. Use another.")
                rows = [row.tobytes() for row in found]
                with store:
                    store.executemany(
                        "INSERT OR IGNORE INTO results VALUES (?, ?)", zip(chunk, rows, strict=True)
                    )
                progress.update(len(chunk))


def checked(
    name: str, load: Callable[[], Compute], *, job: object, chunk: int, remedy: str
) -> CachedModel:
    """Loads the model once, to prove that it can be. `job` is all else that decides a result."""
    try:
        weights = folder_hash(model_folder(name))
        load()
    except UserError as error:
        raise UserError(f"{error} {remedy}") from None
    gc.collect()
    cache = workspace.home() / ".curation_cache" / f"{digest(CACHE_VERSION, weights, job)}.sqlite"
    return CachedModel(name, weights, load, cache, chunk)


def checked_encoder(name: str | None, language: str, remedy: str) -> CachedModel:
    """Check a sentence encoder, whose results are unit vectors."""
    name = name or ENCODERS[language]
    load = partial(_load_encoder, name, language)
    return checked(name, load, job="vectors", chunk=512, remedy=remedy)


def _load_encoder(name: str, language: str) -> Compute:
    from witbench.harness.models.devices import pick_device
    from witbench.scorers.encoders.rankers import load_sentence_transformer

    with loading(name):
        model = load_sentence_transformer(model_folder(name), pick_device())
    check_vocabulary(model.tokenizer, name, language)
    return lambda texts: model.encode(list(texts), normalize_embeddings=True)


def _stored(store: sqlite3.Connection, text: str) -> bytes | None:
    found = store.execute("SELECT row FROM results WHERE text = ?", (text,)).fetchone()
    return found[0] if found else None


def _matrix(store: sqlite3.Connection, texts: Sequence[str]) -> Matrix:
    """Read the rows into one array. Stacking them would hold them twice in memory."""
    rows = (np.frombuffer(_stored(store, text) or b"", "<f4") for text in texts)
    width = len(_stored(store, texts[0]) or b"") // 4
    return np.fromiter(rows, np.dtype((np.float32, (width,))), len(texts))
