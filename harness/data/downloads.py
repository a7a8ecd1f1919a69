"""Downloading and checking the files of a named corpus."""

import hashlib
import io
from pathlib import Path

import pooch

from witbench.harness import workspace
from witbench.harness.data.catalogue import Corpus
from witbench.harness.errors import UserError


def fetch(corpus: Corpus) -> Path:
    """Download the corpus's missing files, check them all, and return the path of the first."""
    for part in corpus.parts:
        if not part.path.exists():
            _download(part)
        elif not _is_pinned(part.path.read_bytes(), part.checksum):
            raise UserError(
                f"{part.path} is not the pinned {corpus.name} file. Move it away and run "
                f"`witbench data fetch {corpus.name}`, or pass it by path as your own data."
            )
    return corpus.path


def _download(corpus: Corpus) -> None:
    content = io.BytesIO()
    try:
        pooch.HTTPDownloader(timeout=30)(corpus.url, content, None)
    except OSError as error:
        raise UserError(
            f"Could not download {corpus.name} ({type(error).__name__}). "
            f"Save {corpus.url} as {corpus.path} and try again."
        ) from None
    if not _is_pinned(content.getvalue(), corpus.checksum):
        raise UserError(f"{corpus.url} did not match its checksum, and was not kept. Try again.")
    workspace.write_atomically(corpus.path, content.getvalue())


def _is_pinned(content: bytes, checksum: str) -> bool:
    kind, expected = checksum.split(":")
    if kind == "git":
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == expected
    return hashlib.sha256(content).hexdigest() == expected
