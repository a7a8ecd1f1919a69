"""`replay/LABEL -M file=PATH`: outputs that were made elsewhere."""

from functools import cached_property
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, ModelOutput, modelapi

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.items import find_cue
from witbench.harness.jokes import row_ids
from witbench.harness.tables import read_table
from witbench.systems.provider import Provider, refuse_arguments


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
    def outputs(self) -> dict[str, str]:
        if not self.file:
            raise UserError("replay/ needs its outputs. Add `-M file=PATH`.")
        path = workspace.user_path(str(self.file))
        rows = read_table(path, ("id", "output")).rows
        return dict(zip(row_ids(rows, path), (row["output"] for row in rows), strict=True))

    def fingerprint(self) -> str:
        return digest(self.outputs)

    async def answer(self, messages: list[ChatMessage], config: GenerateConfig) -> ModelOutput:
        cue = find_cue(messages)
        if cue is None:
            raise UserError("replay/ answers only the items of a witbench task. Run one.")
        if cue.item.id not in self.outputs:
            return self.verbatim("", error="id not in the replay file")
        return self.verbatim(self.outputs[cue.item.id])
