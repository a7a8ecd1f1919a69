"""`replay/LABEL -M file=PATH`: outputs that were made elsewhere."""

import logging
import tempfile
import zipfile
import zlib
from functools import cached_property
from pathlib import Path
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput, modelapi

from witbench.harness import workspace
from witbench.harness.data.languages import LANGUAGES
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.options import as_typed
from witbench.harness.tables import Table, read_table
from witbench.harness.tables.reading import MAX_BYTES
from witbench.harness.text import normalise
from witbench.systems.provider import Provider

_LAYOUTS = [("id", "output"), *((key, code) for key in ("id", "iden") for code in LANGUAGES)]
_IN_ZIP = "prediction.json"

logger = logging.getLogger(__name__)


@modelapi("replay")
class Replay(Provider):
    def __init__(self, model_name: str, file: str | None = None, **given: Any) -> None:
        self.file, self._has_warned = file and as_typed(file), False
        super().__init__(model_name, **given)

    @cached_property
    def _table(self) -> Table:
        if not self.file:
            raise UserError("replay/ needs its outputs. Add `-M file=PATH`.")
        path = workspace.user_path(self.file)
        return _read_zip(path) if path.suffix.lower() == ".zip" else _read(path)

    @cached_property
    def outputs(self) -> dict[str, tuple[str, str]]:
        """Each id's output, with its English source where the file gives one."""
        id_column, column = self._table.layout
        found: dict[str, tuple[str, str]] = {}
        for number, row in zip(self._table.numbers, self._table.rows, strict=True):
            given = row[column], row.get("en", "")
            if not row[id_column]:
                raise UserError(f"{self.file}, row {number} has no id. Give every row one.")
            if found.setdefault(row[id_column], given) != given:
                raise UserError(f"{self.file} has two outputs for id {row[id_column]!r}. Keep one.")
        return found

    def fingerprint(self) -> str:
        return digest(self.outputs)

    async def answer(self, messages: list[ChatMessage], config: GenerateConfig) -> ModelOutput:
        item = self.item_of(messages)
        if (column := self._table.layout[1]) not in ("output", item.language):
            raise UserError(
                f"{self.file} has translations into `{column}`, but the task asks for "
                f"`{item.language}`. Name the column to replay `output`."
            )
        ids = [row_id for row_id in item.rows or [item.id] if row_id in self.outputs]
        if not ids:
            self._warn_once(item.id)
            return self.verbatim("", error="id not in the replay file")
        output, source = self.outputs[ids[0]]
        if source and normalise(source) != normalise(item.plain):
            raise UserError(
                f"{self.file} has another English text under the id {ids[0]!r}. Give the data "
                "that the run was made from."
            )
        return self.verbatim(output)

    def _warn_once(self, missing: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                f"{self.file} lacks some ids of the data, such as {missing!r}, and those items "
                f"fail. Its own are like {next(iter(self.outputs))!r}."
            )


def _read(path: Path) -> Table:
    described = "the columns `id` and `output`, or a JOKER run's `id` or `id_en` and `fr`"
    return read_table(path, *_LAYOUTS, described=described)


def _read_zip(path: Path) -> Table:
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            if archive.getinfo(_IN_ZIP).file_size > MAX_BYTES:
                raise UserError(f"{path} is over the limit of {MAX_BYTES >> 20} MB. Split it.")
            return _read(Path(archive.extract(_IN_ZIP, folder)))
    # A password or an unknown compression is a RuntimeError.
    except (OSError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise UserError(
            f"{path} is not a ZIP with {_IN_ZIP} at its top. Check the path, or give that file."
        ) from None
