"""What a task records about itself in every log."""

from typing import Any, Literal

from pydantic import BaseModel


class Benchmark(BaseModel):
    format_version: Literal[1] = 1
    task: str
    version: int
    data: str
    """How boards name the data."""
    training_split: str = ""
    """The hash of the rows that an output must not copy."""
    note: str = ""
    options: dict[str, Any]
    """The task options that give the same items and scorers again, from any directory."""
    ranking: str
    """The measure that orders a board."""
    beside: list[str] = []
    """The measures that stand next to it."""
    controls: list[str]
    """Those that the data has answers for."""
    prompting: str = ""
    """How the task's options changed the prompt, which makes a model another system."""
    default_settings: dict[str, Any] = {}
    """The decoding settings that the task chose, which a system's name leaves out."""
    server: str | None = None
    """The host of a model that was pointed away from its provider's own."""
