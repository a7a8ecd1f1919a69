"""`replay/LABEL -M file=PATH`: outputs that were made elsewhere."""

import logging
import tempfile
import zipfile
import zlib
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput, modelapi

from witbench.harness import workspace
from witbench.harness.data.languages import LANGUAGES
from witbench.harness.data.scraped import cleaned
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import Item, Kind
from witbench.harness.options import as_typed
from witbench.harness.tables import Row, Table, read_table
from witbench.harness.tables.headers import column_key
from witbench.harness.tables.reading import MAX_BYTES
from witbench.harness.text import is_prose, normalise
from witbench.systems.provider import Provider

# Each list is in order of preference.
_IDS = ("id", "iden", "sampleid", "itemid", "jokeid")
_PROMPTS = ("prompt", "input", "question", "instruction")
_PARTS = ("setup", "topic", "headline", "opening", "en", "texten", "source")
_OUTPUTS = (
    "output",
    "modeloutput",
    "prediction",
    "pred",
    "hypothesis",
    "generation",
    "generated",
    "generatedtext",
)
_OUTPUTS_OR_DATA = ("completion", "response", "translation", "answer")
_DATA_OR_OUTPUTS = ("punchline", "text", "joke")
_REFERENCES = ("reference", "target", "gold", "literal")
_ANY_OUTPUT = (*_OUTPUTS, *LANGUAGES, *_OUTPUTS_OR_DATA, *_DATA_OR_OUTPUTS)
_IN_ZIP = "prediction.json"

logger = logging.getLogger(__name__)


@modelapi("replay")
class Replay(Provider):
    """An item's row is found by its id or by its prompt. A file that has both must agree."""

    def __init__(self, model_name: str, file: str | None = None, **given: Any) -> None:
        self.file, self._has_warned = file and as_typed(file), False
        self._by_prompt: dict[str, dict[str, list[Row]]] = {}
        super().__init__(model_name, **given)

    @cached_property
    def _table(self) -> Table:
        if not self.file:
            raise UserError("replay/ needs its outputs. Add `-M file=PATH`.")
        path = workspace.user_path(self.file)
        return _read_zip(path) if path.suffix.lower() == ".zip" else _read(path)

    @property
    def _output(self) -> str:
        return self._table.layout[1]

    @cached_property
    def _by_id(self) -> dict[str, Row]:
        """It is empty if the file has no ids."""
        rows, found = self._table.rows, dict[str, Row]()
        if not (column := next((c for c in _IDS if any(row.get(c) for row in rows)), None)):
            return found
        for number, row in zip(self._table.numbers, rows, strict=True):
            if not row[column]:
                raise UserError(f"{self.file}, row {number} has no id. Give every row one.")
            if self._given(found.setdefault(row[column], row)) != self._given(row):
                raise UserError(f"{self.file} has two outputs for id {row[column]!r}. Keep one.")
        return found

    def _given(self, row: Row) -> tuple[str, str]:
        return row[self._output], row.get("en", "")

    def fingerprint(self) -> str:
        if self._by_id:
            return digest({row_id: self._given(row) for row_id, row in self._by_id.items()})
        columns = (*_PROMPTS, *_PARTS, self._output)
        return digest(sorted([row.get(key, "") for key in columns] for row in self._table.rows))

    async def answer(self, messages: list[ChatMessage], config: GenerateConfig) -> ModelOutput:
        item = self.item_of(messages)
        if self._output in LANGUAGES and self._output != item.language:
            raise UserError(
                f"{self.file} has translations into `{self._output}`, but the task asks for "
                f"`{item.language}`. Name the column to replay `output`."
            )
        row = self._row_by_id(item) if self._by_id else self._row_by_prompt(item)
        if row is None:
            return self._missing(item)
        output = row[self._output]
        # A column of whole jokes repeats the set-up.
        if self._output in ("text", "joke") and item.kind is Kind.CONTINUATION:
            output = output.removeprefix(item.plain).strip()
        return self.verbatim(output)

    def _row_by_id(self, item: Item) -> Row | None:
        ids = [row_id for row_id in item.rows or [item.id] if row_id in self._by_id]
        column = self._prompt_column(item)
        remedy = "Give the data that the outputs were made from. To go by only one of the two, "
        remedy += "add ::id=none or ::prompt=none to the file's name."
        if ids and column and not _is_prompt_of(item, self._by_id[ids[0]][column], column):
            what = "English text" if item.kind is Kind.TRANSLATION else f"`{column}`"
            raise UserError(f"{self.file} has another {what} under the id {ids[0]!r}. {remedy}")
        if not ids and column and self._rows_with_prompt(item, column):
            raise UserError(f"{self.file} has the prompt of {item.id!r} under another id. {remedy}")
        return self._by_id[ids[0]] if ids else None

    def _row_by_prompt(self, item: Item) -> Row | None:
        if not (column := self._prompt_column(item)):
            raise UserError(f"{self.file} has no ids, and no prompts of this task. Add `id`.")
        rows = self._rows_with_prompt(item, column)
        if len({row[self._output] for row in rows}) > 1:
            raise UserError(
                f"{self.file} has several outputs for {item.plain[:60]!r}. Keep one, or add `id`."
            )
        return rows[0] if rows else None

    def _prompt_column(self, item: Item) -> str | None:
        """Beside a punchline, a `topic` or a `source` is no prompt."""
        own: tuple[str, ...] = ("en", "texten", "source") * (item.kind is Kind.TRANSLATION)
        own += tuple(column_key(name) for name, text in item.parts.items() if text)
        names = ("prompt",) if "prompt" in self._table.named else (*own, *_PROMPTS)
        return next((name for name in names if name in self._varied and item.plain), None)

    @cached_property
    def _varied(self) -> set[str]:
        """The columns that can tell items apart, as one instruction for all of them cannot."""
        rows = self._table.rows
        return {
            key
            for key, first in rows[0].items()
            if key not in _PROMPTS or len(rows) == 1 or any(row[key] != first for row in rows)
        }

    def _rows_with_prompt(self, item: Item, column: str) -> list[Row]:
        if column not in self._by_prompt:
            self._by_prompt[column] = defaultdict(list)
            for row in self._table.rows:
                self._by_prompt[column][_comparable(row[column])].append(row)
        forms = filter(None, map(_comparable, (item.plain, item.instruction, item.lead_in)))
        return next(filter(None, map(self._by_prompt[column].get, forms)), [])

    def _missing(self, item: Item) -> ModelOutput:
        column = self._table.layout[0] if self._by_id else self._prompt_column(item) or ""
        what, wanted = ("id", item.id) if self._by_id else ("prompt", item.plain)
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                f"{self.file} lacks some {what}s of the data, such as {wanted!r}, and those items "
                f"fail. Its own are like {self._table.rows[0][column]!r}."
            )
        return self.verbatim("", error=f"{what} not in the replay file")


def _comparable(prompt: str) -> str:
    return normalise(cleaned(prompt))


def _is_prompt_of(item: Item, cell: str, column: str) -> bool:
    """A prompt may have any wording around the item's input. A blank says nothing."""
    given, own = _comparable(cell), _comparable(item.plain)
    if not given or column not in _PROMPTS:
        return given in ("", own, *map(_comparable, item.parts.values()))
    whole = f" {normalise(cell)} | {given} "
    return all(f" {_comparable(part)} " in whole for part in item.parts.values() if part)


def _read(path: Path) -> Table:
    table = read_table(
        path,
        *((key, output) for output in _ANY_OUTPUT for key in (*_IDS, *_PROMPTS, *_PARTS)),
        described="the columns `id` or `prompt` and `output`, or a JOKER run's `id_en` and `fr`",
        nameable=["output", "id", "prompt"],
    )
    if (column := table.layout[1]) in (*_OUTPUTS_OR_DATA, *_DATA_OR_OUTPUTS):
        # A copy of the data with the outputs added would otherwise be scored by its references.
        known = (column, *_IDS, *_PROMPTS, *_PARTS, *_REFERENCES, *_DATA_OR_OUTPUTS)
        for other in (key for key in table.rows[0] if key not in known):
            if is_prose([row[other] for row in table.rows]):
                raise UserError(
                    f"{path} may have its outputs in `{column}` or in `{other}`. Name the column, "
                    f"as file={path.name}::output={other}."
                )
    return table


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
