"""Unfunny punchlines from a base model, kept in the workspace so that each is written once."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from witbench.harness import workspace
from witbench.harness.errors import UserError, first_line
from witbench.harness.hashing import digest, digest_number
from witbench.harness.models.checkpoints import Checkpoint, find_checkpoint
from witbench.harness.models.devices import pick_device, pick_dtype
from witbench.harness.text import one_line
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.loading import load_model, load_tokenizer
from witbench.systems.engine.settings import ENGINE_VERSION, Decoding, Request
from witbench.systems.local.prompts import PLAIN, Prompter

FORMAT_VERSION = 1
PROMPT = "{setup}\nPunchline:"
# FunLMs samples its untuned base at 0.5. A base model rambles on, and a ranker would learn to
# tell it by its length, so it is stopped after a sentence.
DECODING = Decoding(temperature=0.5, max_new_tokens=32, single_line=True, stop=(". ", "? ", "! "))
_SETUPS_AT_ONCE = 256


class Negatives:
    def __init__(
        self, model: str, seed: int = 0, device: str | None = None, dtype: str | None = None
    ) -> None:
        self._checkpoint: Checkpoint = find_checkpoint(model)
        self._seed, self._device = seed, pick_device(device)
        model_type = self._checkpoint.root.config.get("model_type", "")
        self._dtype = pick_dtype(self._device, dtype, model_type)
        engine = [ENGINE_VERSION, self._device.type, str(self._dtype), DECODING.model_dump()]
        self.identity = digest(FORMAT_VERSION, self._checkpoint.weights_hash, PROMPT, engine, seed)
        self._folder = workspace.home() / "training_data" / "negatives" / self.identity

    def for_setups(self, setups: Sequence[str]) -> list[str]:
        """They are saved as they are made, so a killed run takes up where it stopped."""
        known: dict[str, str] = {}
        for path in sorted(self._folder.glob("*.json")):
            known = _read(path) | known
        if missing := sorted(set(setups) - known.keys(), key=lambda setup: (len(setup), setup)):
            model = load_model(self._checkpoint, self._device, self._dtype)
            engine = Engine(model, load_tokenizer(self._checkpoint))
            for start in tqdm(range(0, len(missing), _SETUPS_AT_ONCE), desc="negatives"):
                made = self._write(engine, missing[start : start + _SETUPS_AT_ONCE])
                workspace.write_atomically(self._folder / f"{digest(made)}.json", json.dumps(made))
                known |= made
        return [known[setup] for setup in setups]

    def _write(self, engine: Engine, setups: Sequence[str]) -> dict[str, str]:
        prompter = Prompter(engine.tokenizer, PLAIN, engine.is_seq2seq)
        requests = [
            Request(prompter.encode_text(PROMPT.format(setup=s)), digest_number(self._seed, s))
            for s in setups
        ]
        # The engine's own text lacks the mark that it stopped at.
        texts = [
            str(engine.tokenizer.decode(list(done.tokens), skip_special_tokens=True))
            for done in engine.generate(requests, DECODING)
        ]
        return dict(zip(setups, map(first_sentence, texts), strict=True))


def first_sentence(text: str) -> str:
    """Without the quotes around it, which would give it away."""
    sentence = one_line(re.split(r"\n|(?<=[.?!]) ", text.strip())[0])
    return re.sub(r'^["“]([^"“”]*)["”]?$', r"\1", sentence)


def _read(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is broken ({first_line(error)}). Delete it.") from None
