"""The part of a log's samples that a run needs.

Inspect's reader spends nine tenths of its time on transcripts, even when told to leave them out.
"""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import zstandard
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput
from pydantic import BaseModel, Field

from witbench.harness.items import Item

_ZIP_ZSTANDARD = 93
_ZIP_ENTRY_HEADER = struct.Struct("<26xHH")
"""Ends with the lengths of the name and extra field, which stand between it and the content."""


class _Metadata(BaseModel):
    witbench: Item


class _Score(BaseModel):
    metadata: dict[str, Any] | None = None


class Sample(BaseModel):
    """The fields are those of Inspect's `EvalSample`."""

    epoch: int
    metadata: _Metadata
    output: ModelOutput = Field(default_factory=ModelOutput)
    scores: dict[str, _Score] | None = None
    error: Any = None
    started_at: datetime | None = None
    completed_at: datetime | None = None

    @property
    def item(self) -> Item:
        return self.metadata.witbench

    def facts(self, scorer: str) -> dict[str, Any]:
        score = (self.scores or {}).get(scorer)
        return score.metadata or {} if score else {}


def read_samples(path: Path) -> list[Sample]:
    """In Inspect's order: by epoch, and then by id."""
    if Path(path).suffix != ".eval":
        whole = read_eval_log(path).samples or []
        return [Sample.model_validate(sample, from_attributes=True) for sample in whole]
    samples = map(_parsed, _sample_entries(path))
    return sorted(samples, key=lambda sample: (sample.epoch, sample.item.id))


def _sample_entries(path: Path) -> Iterator[bytes]:
    """`ZipFile.read` sets up a decompressor for each entry, which takes longer than using it."""
    decompressor = zstandard.ZstdDecompressor()
    with Path(path).open("rb") as file, zipfile.ZipFile(file) as archive:
        # A sample that was logged again has two entries, and the later one stands.
        entries = {e.filename: e for e in archive.infolist() if e.filename.startswith("samples/")}
        for entry in entries.values():
            content = b""
            if entry.compress_type == _ZIP_ZSTANDARD:
                file.seek(entry.header_offset)
                file.read(sum(_ZIP_ENTRY_HEADER.unpack(file.read(_ZIP_ENTRY_HEADER.size))))
                content = decompressor.decompress(file.read(entry.compress_size), entry.file_size)
            yield content if zlib.crc32(content) == entry.CRC else archive.read(entry)


def _parsed(content: bytes) -> Sample:
    """The transcript is two thirds of the JSON, and is cut out unread.

    Texts cannot hold these marks, as their quotes are escaped. If a solver's own data does, the
    cut leaves brackets open, and the whole is parsed.
    """
    with suppress(ValueError):
        start, end = content.index(b',"events":['), content.rindex(b'],"model_usage":')
        return Sample.model_validate_json(content[:start] + content[end + 1 :])
    return Sample.model_validate_json(content)
