"""`witbench/three_step`: find a pun's word, then its two meanings, then translate with both."""

import re
from collections.abc import Mapping, Sequence

from inspect_ai.model import ChatMessage, ChatMessageUser, get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import span

from witbench.harness.answers import read_answer
from witbench.harness.data.languages import LANGUAGES
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import log_as_input, plain_errors
from witbench.harness.items import KEY, Cue, Item, Kind
from witbench.harness.models.checkpoints import STEPS, Checkpoint
from witbench.harness.options import checked
from witbench.harness.runs.asking import generate_or_fail
from witbench.harness.runs.prompts import VARIANT, fill
from witbench.harness.text import one_line

FIELDS = ("source", "first_meaning", "both_meanings")

_INSTRUCTIONS = {
    "first_meaning": "Which word carries this pun? Reply with that word alone.",
    "both_meanings": "What are the two meanings of this pun? Reply briefly, as first/second.",
    "translation": (
        "The line below holds an English pun and two notes on it, divided by | in this order: "
        "{fields}. Translate the pun into {language}. Keep it a pun: if the wordplay does not "
        "carry over, invent an equivalent. Reply with the translation alone, without the notes."
    ),
}
_DESCRIPTIONS = dict(zip(FIELDS, ("the pun", "its key word", "its two meanings"), strict=True))


def joining_template(order: str | Sequence[str]) -> str:
    names = [name.strip() for name in (order.split(",") if isinstance(order, str) else order)]
    if sorted(names) != sorted(FIELDS):
        raise UserError(f"The order must name each of {','.join(FIELDS)} once. Change it.")
    return "|".join(f"{{{name}}}" for name in names)


def joined(template: str, fields: Mapping[str, str]) -> str:
    """Fill in the fields. A bar inside one becomes a slash, so that only separators are bars."""
    return fill(template, {name: text.replace("|", "/") for name, text in fields.items()})


@solver
@checked
def three_step(order: str | Sequence[str] | None = None) -> Solver:
    """`order` is that of the fields in the last step. A trained checkpoint knows its own."""
    asked = joining_template(order or FIELDS)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        item = Item.model_validate(state.metadata[KEY])
        with plain_errors():
            if VARIANT in state.metadata:
                raise UserError("three_step has its own prompts. Leave out `prompt` and `shots`.")
            trained = _trained_template(item, asked if order else None)
        fields, template = {"source": item.plain}, trained or asked
        system = [message for message in state.messages if message.role == "system"]
        transcript: list[ChatMessage] = list(system)
        for step in STEPS:
            text = joined(template, fields) if step == "translation" else item.plain
            message = ChatMessageUser(
                content=text if trained else f"{_instruction(step, template, item)}\n\n{text}"
            )
            Cue(item=item.without_answers(), epoch=state.epoch, step=step).attach_to(message)
            # Each step sees only its own input, as the paper's three models do.
            state.messages = [*system, message]
            if step == STEPS[0]:
                log_as_input(state.messages)
            async with span(step):
                state = await generate_or_fail(state, generate)
            transcript += state.messages[len(system) :]
            answer = read_answer(item, state.output)
            if answer.failure in ("error", "refusal"):
                break
            fields[step] = one_line(answer.text)
        state.messages = transcript
        return state

    return solve


def _instruction(step: str, template: str, item: Item) -> str:
    fields = ", ".join(_DESCRIPTIONS[name] for name in re.findall(r"\{(\w+)\}", template))
    return _INSTRUCTIONS[step].format(fields=fields, language=LANGUAGES[item.language].name)


def _trained_template(item: Item, asked: str | None) -> str | None:
    """Give a three-step checkpoint's template, or None for a model that needs instructions."""
    if item.kind is not Kind.TRANSLATION:
        raise UserError("witbench/three_step translates puns. Use it with the wordplay task.")
    checkpoint: Checkpoint | None = getattr(get_model().api, "checkpoint", None)
    if not (checkpoint and checkpoint.steps and checkpoint.manifest):
        return None
    template = checkpoint.manifest.prompt or ""
    if asked and not template.endswith(asked):
        raise UserError(f"{checkpoint.name} was trained on {template!r}. Leave out `order`.")
    return template
