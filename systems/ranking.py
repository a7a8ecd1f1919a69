"""Scoring drafts with a ranker, for many samples at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from witbench.harness.errors import UserError
from witbench.harness.items import Item, Kind
from witbench.harness.models.batching import Batcher
from witbench.harness.models.hub import PINNED, model_folder, model_identity
from witbench.harness.models.manifest import load_manifest
from witbench.scorers.copying import copies_its_prompt
from witbench.scorers.encoders import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from witbench.systems.drafting import Draft

_FLAWS = (None, "cut off", "copies the prompt", "empty", "refusal", "error")
"""Flaws, the mildest first. They outweigh any score, since encoders favour an echoed prompt."""


@dataclass(frozen=True)
class Ranked:
    draft: Draft
    score: float | None
    flaw: str | None

    def for_transcript(self) -> JsonValue:
        score = None if self.score is None else round(self.score, 4)
        return {"text": self.draft.answer.text, "score": score, "flaw": self.flaw}


class DraftRanker:
    def __init__(self, ranker: str) -> None:
        self._ranker, self.identity = ranker, model_identity(ranker)
        self.optimised_against = [f"rankgen:{self.identity}", *_scorers_of_its_encoder(ranker)]
        self._batcher = Batcher(self._scores)

    async def rank(self, drafts: Sequence[Draft], *, may_go_on: bool = False) -> list[Ranked]:
        """Sort the drafts, the best first. With `may_go_on`, being cut off is no flaw."""
        texts = [draft.answer.text for draft in drafts if not draft.answer.failure]
        scores = await self._batcher.submit((drafts[0].item.plain, texts)) if texts else {}
        ranked = [Ranked(d, scores.get(d.answer.text), _flaw(d, may_go_on)) for d in drafts]
        return sorted(ranked, key=lambda entry: (_FLAWS.index(entry.flaw), -(entry.score or 0)))

    def _scores(self, requests: list[tuple[str, list[str]]]) -> list[dict[str, float]]:
        from witbench.scorers.encoders.rankers import load_ranker

        ranker = load_ranker(self._ranker, self.identity)
        # Sorted, so that rounding does not depend on the order in which the samples arrived.
        prompts = sorted({prompt for prompt, _ in requests})
        texts = sorted({text for _, own in requests for text in own})
        prefixes = dict(zip(prompts, ranker.prefixes(prompts).astype(float), strict=True))
        suffixes = dict(zip(texts, ranker.suffixes(texts), strict=True))
        return [{t: float(prefixes[prompt] @ suffixes[t]) for t in own} for prompt, own in requests]


def _scorers_of_its_encoder(ranker: str) -> list[str]:
    """Name the scorers that share the ranker's encoder, since ranking by it optimises them too."""
    manifest = None if ranker in PINNED else load_manifest(model_folder(ranker))
    base = manifest.settings["base"] if manifest else ranker
    shared = {
        DEFAULT_ENCODER: ["success:heads"],
        # It decides whether a joke is on its topic.
        MULTILINGUAL_ENCODER: ["wit", "success", "similarity"],
    }
    return shared.get(base, [])


def rankers_by_item(ranker: str | None) -> Callable[[Item], DraftRanker]:
    """Use the ranker that was named, or else the built-in encoder for each item's language."""
    english = DraftRanker(DEFAULT_ENCODER if ranker is None else str(ranker))
    other = DraftRanker(MULTILINGUAL_ENCODER) if ranker is None else english

    def for_item(item: Item) -> DraftRanker:
        if item.kind is Kind.WHOLE_JOKE:
            raise UserError(f"{item.task} has no set-up to rank answers by. Leave out the solver.")
        return english if item.language == "en" else other

    return for_item


def _flaw(draft: Draft, may_go_on: bool) -> str | None:
    answer = draft.answer
    if answer.failure:
        return answer.failure
    if copies_its_prompt(answer.item, answer.text):
        return "copies the prompt"
    return "cut off" if answer.cut_off and not may_go_on else None
