"""What the heads see of a prompt and an answer, read apart and as one text."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from witbench.harness.text import words
from witbench.scorers.encoders.encoder import Encoder, Reading, masked_mean
from witbench.scorers.encoders.heads import Features

Pair = tuple[str, str]


def pair_features(encoder: Encoder, pairs: Sequence[Pair]) -> Features:
    prompts = encoder.read([prompt for prompt, _ in pairs])
    answers = encoder.read([answer for _, answer in pairs])
    joined = [p.tokens + a.tokens for p, a in zip(prompts, answers, strict=True)]
    order, batches = [], []
    for places, ids, mask in encoder.batches(joined):
        order += places
        readings = [prompts[n] for n in places], [answers[n] for n in places]
        batches.append(_read_together(encoder, ids, mask, *readings))
    restore = torch.tensor(order).argsort()
    blocks = {name: torch.cat([b[name] for b in batches]).cpu()[restore] for name in batches[0]}
    blocks["surface"] = torch.tensor([_surface(*pair) for pair in pairs])
    return {name: block.numpy() for name, block in blocks.items()}


def _read_together(
    encoder: Encoder, ids: Tensor, mask: Tensor, prompts: list[Reading], answers: list[Reading]
) -> dict[str, Tensor]:
    output = encoder.states(ids, mask, attentions=True)
    column = torch.arange(ids.shape[1], device=ids.device)
    split = torch.tensor([[len(prompt.tokens)] for prompt in prompts], device=ids.device)
    end = mask.sum(dim=1, keepdim=True) - 1
    in_prompt, in_answer = (column > 0) & (column <= split), (column > split) & (column < end)
    content = encoder.is_content(ids)
    agreement = torch.stack(
        [p.embedding * a.embedding for p, a in zip(prompts, answers, strict=True)]
    )
    middle = output.hidden_states[encoder.middle_layer]
    in_context = masked_mean(middle, in_answer)
    links = [agreement.sum(dim=1, keepdim=True)]
    for states in output.hidden_states:
        links.append(_closest_words(states, in_answer & content, in_prompt & content))
    for attention in output.attentions:
        links.append(_attention_between(attention, in_answer, in_prompt & content))
        links.append(_attention_between(attention, in_prompt, in_answer & content))
    return {
        "links": torch.cat(links, dim=1),
        "agreement": agreement,
        "shift": in_context - torch.stack([answer.middle for answer in answers]),
        "answer": in_context,
        "ending": masked_mean(middle, column == end - 1),
        "joke": masked_mean(output.hidden_states[-1], mask),
    }


def _closest_words(states: Tensor, ours: Tensor, theirs: Tensor) -> Tensor:
    """The cosine of the closest pair of tokens, and the mean of each of ours to its closest."""
    unit = normalize(states, dim=-1)
    best = (unit @ unit.mT * ours[:, :, None] * theirs[:, None, :]).amax(dim=2)
    return torch.stack([best.amax(dim=1), masked_mean(best, ours)], dim=1)


def _attention_between(attention: Tensor, looking: Tensor, seen: Tensor) -> Tensor:
    """For each head, the log of the most that any one token gives to the other side."""
    given = torch.einsum("bhqk,bk->bqh", attention, seen.float()) * looking[:, :, None]
    return (given.amax(dim=1) + 0.01).log()


def _surface(prompt: str, answer: str) -> list[float]:
    """Lengths, and shared spelling, which is all that ties many a pun to its set-up."""
    given, own = words(prompt), words(answer)
    shared = [len(_spelling(given, n) & _spelling(own, n)) for n in (3, 4, 5)]
    lengths = [len(given), len(own), len(answer)]
    return [*map(math.log1p, [*shared, *lengths]), float(len(own) == 1)]


def _spelling(tokens: list[str], n: int) -> set[str]:
    return {word[at : at + n] for word in tokens for at in range(len(word) - n + 1)}
