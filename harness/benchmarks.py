"""What a task declares about itself, and what it records in every log."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel

from witbench.harness.items import KIND_OF_TASK, Item, Kind

DEFAULT_TASK = "punchline"
TASK_FILE = "task_file"
"""The key of a record's options that holds the file of a task from outside the package."""


@dataclass(frozen=True, kw_only=True)
class TaskDefinition:
    """All that boards, the gate, ratings, graders, calibration and trainers know of a task.

    Making one registers it under its name, which must be that of its `@task` function.
    """

    name: str
    version: int = 1
    kind: Kind = Kind.CONTINUATION
    language: str = "en"
    """The language of the answers, where no option of the task sets another."""
    columns: tuple[str, ...] = ()
    """The columns of its data files: the prompt's, if it has one, and then the answer's.

    `{language}` stands for the value of its option `language`.
    """
    prompt_name: str = "prompt"
    """What raters see the prompt called."""
    rater_question: str | None = None
    """What raters are asked, in place of the rating scale's own wording."""
    grader_question: str = "Which is the funnier joke?"
    scorers: str = "wit,success,recited,copying,diversity"
    ranking: str = "wit"
    beside: tuple[str, ...] = ("recited",)
    """The measures that stand next to the ranking on a board."""
    decoding: dict[str, float] = field(default_factory=lambda: {"max_tokens": 64})
    """Its `max_tokens`, and its `temperature` if that is not 1."""
    to_items: Callable[[Sequence[Any]], list[Item]] | None = None
    """It turns jokes into items, for `witbench train`."""
    item_for: Callable[[str, Any], Item] | None = None
    """It turns a prompt and the model that is to answer into an item, for `witbench generate`."""
    item_in: Callable[[str, str], Item] | None = None
    """It turns a prompt and the code of a language into an item, for `generate --language`."""

    def __post_init__(self) -> None:
        TASKS[self.name], KIND_OF_TASK[self.name] = self, self.kind


TASKS: dict[str, TaskDefinition] = {}


def definition_of(task: str) -> TaskDefinition:
    """A task that declares nothing has the defaults: English set-ups, and their punchlines."""
    return TASKS.get(task, _UNDECLARED)


_UNDECLARED = TaskDefinition(name="")
del TASKS[""]


class Benchmark(BaseModel):
    """A task on some data, as its logs record it."""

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
    """The controls that the data has answers for."""
    prompting: str = ""
    """How the task's options changed the prompt, which makes a model another system."""
    default_settings: dict[str, Any] = {}
    """The decoding settings that the task chose, which a system's name leaves out."""
    server: str | None = None
    """The host of a model that was pointed away from its provider's own."""

    @property
    def source(self) -> str:
        """The task as the command line names it: by itself, or as FILE.py@NAME."""
        file = self.options.get(TASK_FILE)
        return f"{file}@{self.task}" if file else self.task
