"""`witbench/rerank`: the best of many answers, by a ranker."""

import re
from typing import Literal

from inspect_ai.log import transcript
from inspect_ai.solver import Generate, Solver, TaskState, solver

from witbench.harness.answers.reasoning import without_reasoning
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import plain_errors
from witbench.harness.options import checked
from witbench.systems.drafting import Draft, Drafter, require_counts
from witbench.systems.ranking import rankers_by_item

MAX_CANDIDATES = 1000
LIST_REQUEST = (
    "Do this {n} times, each in a different way. Reply with a numbered list of {n} lines, one "
    "answer a line, and do not repeat the text that you were given."
)
_NUMBERING_TOKENS = 4
_NUMBER = re.compile(r"^\s*\**\d{1,4}[.):]\**\s+")
_BULLET = re.compile(r"^\s*[-*•]\s+")


@solver
@checked
def rerank(
    ranker: str | None = None, n: int = 100, method: Literal["sample", "list"] = "sample"
) -> Solver:
    """Draw `n` answers and keep the one that the ranker scores highest.

    Args:
        ranker: A checkpoint, folder or hub id. The default is an untrained sentence encoder.
        method: `sample` draws them apart. `list` asks a chat model for all in one reply, as
            FunLMs asks GPT-4o.
    """
    require_counts(MAX_CANDIDATES, n=n)
    if method not in ("sample", "list"):
        raise UserError(f"There is no method {method!r}. Choose from: sample, list.")
    ranker_for = rankers_by_item(ranker)

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        with plain_errors():
            drafter = Drafter(state, generate)
            drafts = await (_listed if method == "list" else _sampled)(drafter, n)
            chooser = ranker_for(drafter.item)
            ranked = await chooser.rank(drafts)
        candidates = [entry.for_transcript() for entry in ranked]
        transcript().info({"asked": n, "candidates": candidates}, source="rerank")
        best = ranked[0].draft
        return drafter.conclude(best, drafter.prompt, chooser.optimised_against, chooser.identity)

    return solve


async def _sampled(drafter: Drafter, n: int) -> list[Draft]:
    if n > 1:
        drafter.require_sampling()
    return await drafter.drafts(drafter.prompt, n, [])


async def _listed(drafter: Drafter, n: int) -> list[Draft]:
    # The task's limit is for one answer.
    limit = drafter.config.max_tokens
    length = {"max_tokens": n * (limit + _NUMBERING_TOKENS)} if limit else {}
    (reply,) = await drafter.drafts(drafter.prompt_with(LIST_REQUEST.format(n=n)), 1, [], **length)
    if reply.answer.failure:
        return [reply]
    if not reply.is_from_chat:
        raise UserError("Only a chat model can be asked for a list. Use `method=sample`.")
    text = without_reasoning(reply.output.completion)
    entries = list_entries(text)
    drafts = [reply.rewritten(entry, stop_reason="stop") for entry in entries]
    if entries and text.rstrip(" ").endswith(entries[-1].rpartition("\n")[2]):
        # It keeps the reply's own ending, which may be the token limit.
        drafts[-1] = reply.rewritten(entries[-1])
    return drafts[:n] or [reply.rewritten("")]


def list_entries(reply: str) -> list[str]:
    """Take the numbered lines, or else the bulleted ones, or else all but the headings.

    A numbered entry takes in the lines right under it, as those of a dialogue.
    """
    lines = reply.splitlines()
    if any(map(_NUMBER.match, lines)):
        blocks = re.split(_NUMBER.pattern, reply, flags=re.MULTILINE)[1:]
        entries = [re.split(r"\n\s*\n|\n\s*\d+[.):]?\s*$", block)[0] for block in blocks]
    elif any(map(_BULLET.match, lines)):
        entries = [_BULLET.sub("", line) for line in lines if _BULLET.match(line)]
    else:
        entries = [line for line in lines if not line.rstrip().endswith(":")]
    return [entry.strip() for entry in entries if entry.strip()]
