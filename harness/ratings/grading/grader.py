"""Putting two texts to a grader, once."""

import asyncio
from weakref import WeakValueDictionary

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageUser,
    GenerateConfig,
    Model,
)
from inspect_ai.util import concurrency

from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import active_generate_config, hide_key_in_errors, server_of
from witbench.harness.items import ENDINGS, Item
from witbench.harness.ratings.grading.prompts import POINTS_FOR_A, prompt_for, read_verdict
from witbench.harness.ratings.grading.verdicts import Verdict, keep, recall
from witbench.harness.runs.hosted.faults import fault_of
from witbench.harness.runs.hosted.payments import seen_through
from witbench.harness.runs.systems import TRANSPORT_SETTINGS, provider_of

RETRIES = 6

_under_way: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()


class Rejected(UserError):
    """The grader's server turned down this pair of texts, and may well take others."""


async def ask_grader(
    grader: Model,
    item: Item,
    first: str,
    second: str,
    question: str | None = None,
    rubric: str = "",
) -> str | None:
    """Give "A" for `first`, "B" for `second`, "TIE", or None if the reply names no winner.

    Each reply is stored as it arrives, and the same question is then answered from the store.

    Raises:
        Rejected: The server turned down this request alone. Nothing is stored.
        UserError: The grader cannot be used at all, as with a bad key or an empty account.
    """
    key = grader_signature(grader), prompt_for(item, first, second, question, rubric)
    # A second asker of the same question waits for the first one's verdict.
    async with _under_way.setdefault(key, asyncio.Lock()):
        if (verdict := recall(*key)) is None:
            config = _config(grader)
            limit = config.max_connections or 1
            # The queue is here, so that a run that stops waits only for calls that were sent.
            async with concurrency("grader", limit, key=f"{key[0]} {limit}", visible=False):
                verdict = await seen_through(_call(grader, config, *key))
    return verdict.winner


def grader_signature(grader: Model) -> str:
    """Name a grader with all that decides its verdicts: its server and its settings."""
    settings = grader.config.model_dump(exclude_none=True, exclude={*TRANSPORT_SETTINGS})
    server = server_of(grader)
    return f"grader:{grader}{'@own-server' if server else ''} settings:{digest(settings, server)}"


def _messages(grader: Model, prompt: str) -> list[ChatMessage]:
    """A local model writes no reply: its verdict is the one with the likeliest token."""
    asked = ChatMessageUser(content=prompt)
    if provider_of(str(grader)) != "local":
        return [asked]
    verdicts = [f" {verdict}" for verdict in POINTS_FOR_A]
    return [asked, ChatMessageAssistant(content="VERDICT:", metadata={ENDINGS: verdicts})]


def _config(grader: Model) -> GenerateConfig:
    own, run = grader.config, active_generate_config()
    # It would inherit the run's connections, and a local run has hundreds.
    connections = min(filter(None, [run.max_connections, grader.api.max_connections()]))
    retries = next(n for n in (own.max_retries, run.max_retries, RETRIES) if n is not None)
    return GenerateConfig(
        temperature=own.temperature or 0,
        max_connections=own.max_connections or connections,
        max_retries=retries,
    )


async def _call(grader: Model, config: GenerateConfig, signature: str, prompt: str) -> Verdict:
    hide_key_in_errors(grader)
    try:
        reply = await grader.generate(_messages(grader, prompt), config=config)
    except Exception as error:
        fault = fault_of(error, grader)
        kind = Rejected if fault.may_be_the_items else UserError
        raise kind(f"The grader {grader} {fault}") from None
    keep(signature, prompt, verdict := Verdict(read_verdict(reply), reply.completion))
    return verdict
