"""Answers that are not jokes, for the heads of `success` to learn from."""

import random
import re
from collections.abc import Sequence
from functools import lru_cache

from witbench.harness.models.checkpoints import find_checkpoint
from witbench.harness.models.devices import pick_device, pick_dtype
from witbench.harness.text import first_half, one_line, words
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.loading import load_model, load_tokenizer
from witbench.systems.engine.settings import Completion, Decoding, Request
from witbench.systems.local.prompts import PLAIN, Prompter

_PLAIN_EXAMPLES = """Each text is followed by a short, serious and sensible reply or next sentence.

Text: Why did the bridge close?
Next: Its supports needed repair.

Text: I took my coat to the cleaner last week.
Next: It was ready two days later.

Text: What do you call a baby goat?
Next: It is called a kid.

Text: My neighbour asked me to water her plants.
Next: I went round every evening.

Text: How does a frog get to the pond?
Next: It hops there.

Text: What did the waiter say to the couple?
Next: Your table is ready.

"""


def truncated(answer: str, draws: random.Random) -> str:
    """Cut at half or anywhere. Some get a full stop, so punctuation alone cannot pass a text."""
    parts = answer.split()
    anywhere = len(parts) > 2 and draws.random() < 0.4
    cut = " ".join(parts[: draws.randrange(1, len(parts))]) if anywhere else first_half(answer)
    return cut + "." * (cut[-1:].isalnum() and draws.random() < 0.25)


def scrambled(answer: str, draws: random.Random) -> str:
    """The words in another order, with the closing punctuation in place. Blank if too few."""
    body = answer.rstrip(".!?")
    parts = body.split()
    mixed = draws.sample(parts, len(parts))
    return " ".join(mixed) + answer[len(body) :] if len(parts) > 3 and mixed != parts else ""


def plain_answers(model: str, setups: Sequence[str], seed: int) -> list[str]:
    """A language model's earnest replies. Blank where it did not finish one."""
    prompts = [f"{_PLAIN_EXAMPLES}Text: {setup}\nNext:" for setup in setups]
    decoding = Decoding(temperature=0.5, max_new_tokens=20, single_line=True)
    return [
        one_line(done.text) if done.ending == "stop" and words(done.text) else ""
        for done in _continued(model, prompts, seed, decoding)
    ]


def prose(model: str, jokes: Sequence[str], seed: int) -> list[str]:
    """A base model's sentences from each joke's first two words. Blank where it ended none."""
    openings = [" ".join(joke.split()[:2]) for joke in jokes]
    decoding = Decoding(temperature=0.8, max_new_tokens=28, single_line=True)
    continued = _continued(model, openings, seed, decoding)
    texts = [one_line(a + done.text) for a, done in zip(openings, continued, strict=True)]
    return [found[0] if (found := re.match(r"(\S+ ){4}.*[.?!]", text)) else "" for text in texts]


def _continued(model: str, prompts: Sequence[str], seed: int, how: Decoding) -> list[Completion]:
    engine = _engine(model)
    encode = Prompter(engine.tokenizer, PLAIN, engine.is_seq2seq).encode_text
    return engine.generate([Request(encode(p), seed + n) for n, p in enumerate(prompts)], how)


@lru_cache(maxsize=1)
def _engine(model: str) -> Engine:
    checkpoint, device = find_checkpoint(model), pick_device()
    return Engine(load_model(checkpoint, device, pick_dtype(device)), load_tokenizer(checkpoint))
