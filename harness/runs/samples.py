"""The part of a log's samples that a run needs.

Inspect's reader spends nine tenths of its time on transcripts, even when told to leave them out.
"""

import re
import zipfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from inspect_ai.log import EvalError, read_eval_log
from inspect_ai.model import ModelOutput
from pydantic import BaseModel, Field

from witbench.harness.items import Item
from witbench.harness.runs.hosted.faults import cause_in, names_failed_request
from witbench.harness.runs.prompts import VARIANT

ASK_AGAIN = "ask_again"
"""True among a scorer's facts when its model could not be asked, so that the next run does."""


class _Metadata(BaseModel):
    witbench: Item
    variant: dict[str, Any] = Field(default={}, validation_alias=VARIANT)


class _Score(BaseModel):
    metadata: dict[str, Any] | None = None


class Sample(BaseModel):
    """The fields are those of Inspect's `EvalSample`."""

    epoch: int
    uuid: str | None = None
    metadata: _Metadata
    output: ModelOutput = Field(default_factory=ModelOutput)
    scores: dict[str, _Score] | None = None
    error: EvalError | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None

    @property
    def item(self) -> Item:
        return self.metadata.witbench

    @property
    def outage(self) -> str | None:
        """How the request failed, if the server or the account was at fault and not the model."""
        if self.error and names_failed_request(self.error.message):
            status = re.search(r"(?:HTTP|Error code:) (\d{3})", cause_in(self.error))
            return f"HTTP {status[1]}" if status else "no answer"
        return self.output.error if re.fullmatch(r"HTTP \d+", self.output.error or "") else None

    def facts(self, scorer: str) -> dict[str, Any]:
        score = (self.scores or {}).get(scorer)
        return score.metadata or {} if score else {}


def read_samples(path: Path) -> list[Sample]:
    """Read a log's samples in Inspect's order: by epoch, and then by id."""
    if Path(path).suffix != ".eval":
        whole = read_eval_log(path).samples or []
        return [Sample.model_validate(sample, from_attributes=True) for sample in whole]
    with zipfile.ZipFile(path) as archive:
        # A sample that was logged again has two entries, and the later one stands.
        names = {name for name in archive.namelist() if name.startswith("samples/")}
        samples = [_parsed(archive.read(name)) for name in names]
    return sorted(samples, key=lambda sample: (sample.epoch, sample.item.id))


def _parsed(content: bytes) -> Sample:
    """Parse a sample without its transcript, which is two thirds of the JSON.

    Texts cannot hold these marks, as their quotes are escaped. If a solver's own data does, the
    cut leaves brackets open, and the whole is parsed.
    """
    with suppress(ValueError):
        start, end = content.index(b',"events":['), content.rindex(b'],"model_usage":')
        return Sample.model_validate_json(content[:start] + content[end + 1 :])
    return Sample.model_validate_json(content)
