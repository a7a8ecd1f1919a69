"""`witbench/rankgen_beam`: write a few tokens, keep what a ranker likes best, and go on."""

from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageUser
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import collect, span

from witbench.harness.inspect_glue import plain_errors
from witbench.harness.options import checked
from witbench.systems.drafting import Draft, Drafter, is_own_provider, require_counts
from witbench.systems.ranking import DraftRanker, rankers_by_item

TOP_P = 0.9
MAX_TOKENS = 128
"""Where the task sets no limit. RankGen reads no more of a text."""
GO_ON = (
    "Your answer broke off there. Go on from its last word. Reply with the remaining words alone, "
    "and do not repeat what you have written."
)


@solver
@checked
def rankgen_beam(
    ranker: str | None = None, beam: int = 2, samples: int = 10, step_tokens: int = 20
) -> Solver:
    """RankGen's beam search. It samples with top-p 0.9 unless another is set.

    Args:
        ranker: A checkpoint, folder or hub id. The default is an untrained sentence encoder.
        beam: How many answers are kept after each step.
        samples: How many continuations each of them gets.
        step_tokens: The length of a step.
    """
    require_counts(1000, beam=beam, samples=samples, step_tokens=step_tokens)
    ranker_for = rankers_by_item(ranker)

    async def search(drafter: Drafter, chooser: DraftRanker) -> Draft:
        limit = drafter.config.max_tokens or MAX_TOKENS
        # As in RankGen, every beam starts blank and gets its own samples.
        kept: list[Draft] = []
        whole: list[Draft] = []
        for step, written in enumerate(range(0, limit, step_tokens)):
            tokens = min(step_tokens, limit - written)
            async with span(f"step {step + 1}"):
                if kept:
                    grown = await collect(
                        *(
                            _grown(drafter, d, samples, tokens, [step, n])
                            for n, d in enumerate(kept)
                        )
                    )
                else:
                    grown = [await _sampled(drafter, drafter.prompt, beam * samples, tokens, [])]
                drafts = [draft for drafts in grown for draft in drafts]
                ranked = await chooser.rank(drafts, may_go_on=written + tokens < limit)
                candidates = [entry.for_transcript() for entry in ranked]
                transcript().info({"kept": beam, "candidates": candidates}, source="rankgen_beam")
            kept = _distinct([entry.draft for entry in ranked])[:beam]
            whole += [e.draft for e in ranked if not e.flaw and not e.draft.answer.cut_off][:1]
            if not any(map(_goes_on, kept)):
                break
        # The beams may all have run into the limit, after a whole answer had been dropped for them.
        return (await chooser.rank([*kept, *whole]))[0].draft

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        with plain_errors():
            drafter = Drafter(state, generate)
            drafter.require_sampling()
            chooser = ranker_for(drafter.item)
            best = await search(drafter, chooser)
        return drafter.conclude(best, drafter.prompt, chooser.optimised_against, chooser.identity)

    return solve


def _goes_on(draft: Draft) -> bool:
    return draft.answer.cut_off and draft.output.stop_reason == "max_tokens"


def _distinct(drafts: list[Draft]) -> list[Draft]:
    first: dict[tuple[str, bool], Draft] = {}
    for draft in drafts:
        first.setdefault((draft.answer.text, draft.answer.cut_off), draft)
    return list(first.values())


async def _sampled(
    drafter: Drafter, messages: list[ChatMessage], n: int, tokens: int, draw: list[int]
) -> list[Draft]:
    top_p = TOP_P if drafter.config.top_p is None else drafter.config.top_p
    return await drafter.drafts(messages, n, draw, max_tokens=tokens, top_p=top_p)


async def _grown(
    drafter: Drafter, draft: Draft, n: int, tokens: int, draw: list[int]
) -> list[Draft]:
    """Continue a draft `n` times. One that has ended stays as it is, and competes with those."""
    if not _goes_on(draft):
        return [draft]
    # A step can end inside a letter of several bytes.
    start = draft.output.completion.rstrip("\ufffd").rstrip()
    if is_own_provider():
        asked = [drafter.cued(ChatMessageAssistant(content=start))]
    else:
        # A hosted model starts a new turn, so it is asked in words. The last word may be a stump.
        start = start.rsplit(maxsplit=1)[0] if start[-1:].isalnum() else start
        asked = [ChatMessageAssistant(content=start), ChatMessageUser(content=GO_ON)]
    endings = await _sampled(drafter, [*drafter.prompt, *asked], n, tokens, draw)
    return [
        ending
        if ending.answer.failure in ("error", "refusal")
        else ending.rewritten(_joined(start, ending.output.completion))
        for ending in endings
    ]


def _joined(start: str, ending: str) -> str:
    if is_own_provider():
        return start + ending
    ending = ending.strip().removeprefix(start.strip()).lstrip("…").removeprefix("...").strip()
    return start + " " * (ending[:1] not in ",.") + ending
