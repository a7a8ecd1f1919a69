"""Downloading, checking and reading the files of a named corpus."""

import hashlib
import io
import json
import re
import tarfile
from pathlib import Path

import pooch

from witbench.harness import workspace
from witbench.harness.data.catalogue import Corpus
from witbench.harness.data.whole_jokes import read_labelled
from witbench.harness.errors import UserError
from witbench.harness.tables import Row, read_table


def fetch(corpus: Corpus) -> Path:
    """The corpus's first file. Each is downloaded if it is missing, and checked either way."""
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


def corpus_rows(corpus: Corpus) -> list[Row]:
    """The jokes of a corpus of whole texts, as `id` and `text`. The id is the row's number."""
    path = fetch(corpus)
    if path.suffix == ".tsv":
        jokes = read_labelled(*(part.path for part in corpus.parts)).jokes
        return [{"id": joke.id, "text": joke.text} for joke in jokes]
    if path.suffix == ".json":
        marked = [(text, flag == 1) for text, flag in json.loads(path.read_bytes()).items()]
    elif path.suffix == ".xz":
        with tarfile.open(path) as archive:
            content = archive.extractfile(archive.getmembers()[0])
            whole = content.read().decode().replace("\r", "") if content else ""
        marked = [(text, True) for text in re.split(r"\n\s*\n", whole.strip())]
    else:
        table = read_table(path, ("text",), ("fulljoke",))
        marked = [
            (row[table.layout[0]], not corpus.joke_flag or row[corpus.joke_flag] in ("True", "1"))
            for row in table.rows
        ]
    return [
        {"id": str(number), "text": text.strip()}
        for number, (text, is_joke) in enumerate(marked, start=1)
        if is_joke
    ]
