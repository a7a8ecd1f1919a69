"""Short, stable hashes for signatures, fingerprints and seeds."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

import xxhash


def digest(*values: object) -> str:
    """Twelve hex digits that depend only on these JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]


def digest_number(*values: object) -> int:
    return int(digest(*values), 16)


def digest_files(paths: Iterable[Path]) -> str:
    """Hashes contents, never dates or sizes. XXH3 keeps up with the disk on 7B weights."""
    hashes = []
    for path in paths:
        state = xxhash.xxh3_128()
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                state.update(block)
        hashes.append([path.name, state.hexdigest()])
    return digest(hashes)
