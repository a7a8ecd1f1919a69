"""`replay/LABEL -M file=PATH`: outputs that were made elsewhere."""

import tempfile
import zipfile
import zlib
from functools import cached_property
from pathlib import Path
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput, modelapi

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import find_cue
from witbench.harness.languages import LANGUAGES
from witbench.harness.tables import MAX_BYTES, Table, read_table
from witbench.harness.text import normalise
from witbench.systems.provider import Provider, refuse_arguments

_LAYOUTS = [("id", "output"), *((key, code) for key in ("id", "iden") for code in LANGUAGES)]
_IN_ZIP = "prediction.json"


@modelapi("replay")
class Replay(Provider):
    def __init__(
        self,
        model_name: str,
        base_url: str | None = None,
        api_key: str | None = None,
        config: GenerateConfig = GenerateConfig(),  # noqa: B008
        file: str | None = None,
        **arguments: Any,
    ) -> None:
        refuse_arguments("replay/", arguments)
        self.file = file
        super().__init__(model_name, base_url, config)

    @cached_property
    def outputs(self) -> dict[str, tuple[str, str]]:
        """By id: the output, and the English source where the file gives it."""
        if not self.file:
            raise UserError("replay/ needs its outputs. Add `-M file=PATH`.")
        path = workspace.user_path(str(self.file))
        table = _read_zip(path) if path.suffix.lower() == ".zip" else read_table(path, *_LAYOUTS)
        (id_column, column), found = table.layout, dict[str, tuple[str, str]]()
        for number, row in enumerate(table.rows, start=1):
            given = row[column], row.get("en", "")
            if not row[id_column]:
                raise UserError(f"{path}: data row {number} has no id. Give every row one.")
            if found.setdefault(row[id_column], given) != given:
                raise UserError(f"{path}: the id {row[id_column]!r} has two outputs. Keep one.")
        return found

    def fingerprint(self) -> str:
        return digest(self.outputs)

    async def answer(self, messages: list[ChatMessage], config: GenerateConfig) -> ModelOutput:
        cue = find_cue(messages)
        if cue is None:
            raise UserError("replay/ answers only the items of a witbench task. Run one.")
        ids = [row_id for row_id in cue.item.rows or [cue.item.id] if row_id in self.outputs]
        if not ids:
            return self.verbatim("", error="id not in the replay file")
        output, source = self.outputs[ids[0]]
        if source and normalise(source) != normalise(cue.item.plain):
            raise UserError(
                f"{self.file} has another English text under the id {ids[0]!r}. Give the data "
                "that the run was made from."
            )
        return self.verbatim(output)


def _read_zip(path: Path) -> Table:
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            if archive.getinfo(_IN_ZIP).file_size > MAX_BYTES:
                raise UserError(f"{path} is over the limit of {MAX_BYTES >> 20} MB. Split it.")
            return read_table(Path(archive.extract(_IN_ZIP, folder)), *_LAYOUTS)
    except (OSError, KeyError, zipfile.BadZipFile, zlib.error):
        raise UserError(
            f"{path} is not a ZIP with {_IN_ZIP} at its top. Check the path, or give that file."
        ) from None
