"""Keeping what was paid for when a run stops before its samples are scored."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

import anyio
from inspect_ai.model import CachePolicy, Model

from witbench.harness.inspect_glue import active_generate_config, scorers_under_way, task_id
from witbench.harness.runs.systems import is_served

GRACE_SECONDS = 15

Reply = TypeVar("Reply")


async def seen_through(request: Awaitable[Reply]) -> Reply:
    """Await a request that stores its own reply, and give it time to end if the run is stopped.

    Ctrl-C, or one sample's error, cancels every sample, but a server bills what it was sent.
    """
    running = asyncio.ensure_future(request)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        with anyio.CancelScope(shield=True):
            await asyncio.wait([running], timeout=GRACE_SECONDS)
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
        raise


def cache_for_resuming(model: Model) -> CachePolicy | None:
    """Cache outputs that are paid for or that wait on a grader, for this one run alone.

    Inspect generates a sample anew if it was stopped before all its scores were in.
    """
    at_risk = is_served(str(model)) or any(each.require_model for each in scorers_under_way())
    if not at_risk or model.config.merge(active_generate_config()).cache:
        return None
    return CachePolicy(scopes={"task": own}) if (own := task_id()) else None
