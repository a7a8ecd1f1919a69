"""The `gpt2-ppo` recipe: a joke generator, rewarded by an identifier."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import torch
from pydantic import Field
from scipy.special import expit

from witbench.finetune.ppo.history import save_history
from witbench.finetune.ppo.loop import Draw, LoopSettings, optimise
from witbench.finetune.ppo.policy import Policy, Sample
from witbench.finetune.training.data import training_jokes
from witbench.finetune.training.job import Folders, RecipeSettings, Trained
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest, digest_number
from witbench.harness.items import Item
from witbench.harness.models.checkpoints import find_checkpoint
from witbench.harness.models.devices import pick_device
from witbench.harness.terminal import tell
from witbench.scorers.encoders import DEFAULT_ENCODER
from witbench.scorers.identifier import NAMES
from witbench.scorers.identifiers import find_identifier
from witbench.systems.engine.loading import load_model, load_tokenizer
from witbench.systems.engine.settings import Request
from witbench.systems.local.prompts import LEAD_IN, START, Prompter
from witbench.tasks import open_joke
from witbench.tasks.open_joke import OPEN_JOKE


class Settings(RecipeSettings, LoopSettings):
    reward: str
    """An identifier's checkpoint, or `built-in`."""
    epochs: float = Field(gt=0)
    """An epoch draws a sample for each training joke of the data."""
    max_steps: int | None = Field(default=None, ge=1)
    batch_size: int = Field(ge=2)
    opening_words: int = Field(default=0, ge=0)
    max_tokens: int = Field(default=int(OPEN_JOKE.decoding["max_tokens"]), ge=1)
    trained_layers: int | None = Field(default=None, ge=1)
    """Train only this many of the last layers. The default is every weight."""
    device: Literal["cpu"] | None = None


def train(settings: Settings, folders: Folders) -> Trained:
    jokes = training_jokes(settings, OPEN_JOKE.kind)
    base, identifier = find_checkpoint(settings.base), find_identifier(settings.reward)
    manifest = base.manifest
    if manifest and manifest.prompt not in (START, LEAD_IN):
        raise UserError(f"{base.name} was not trained on open_joke. Start from `gpt2-jokes`.")
    prompter = Prompter(load_tokenizer(base), (manifest and manifest.prompt) or LEAD_IN)
    model = load_model(base, pick_device(settings.device), torch.float32, as_base=True)
    if model.config.is_encoder_decoder:
        raise UserError(f"{base.name} is a seq2seq model. PPO needs a causal one, such as GPT-2.")
    items = open_joke.to_items(jokes.train, given=settings.opening_words)
    steps = settings.max_steps or math.ceil(settings.epochs * len(items) / settings.batch_size)
    # Only the very same job resumes from a saved state.
    job = digest(settings.model_dump(), base.weights_hash, identifier.identity, repr(jokes.train))
    progress = optimise(
        Policy(model, settings.trained_layers),
        _drawing(items, prompter, settings),
        identifier.log_odds,
        steps,
        settings,
        folders.progress / f"{job}.pt",
    )
    kept, before = progress.records[progress.kept_step], float(expit(progress.baseline).mean())
    note = ""
    if progress.collapsed:
        tell(note := f"PPO was stopped, as {progress.collapsed}. This is step {kept.step}.")
    model.save_pretrained(folders.checkpoint)
    prompter.tokenizer.save_pretrained(folders.checkpoint)
    save_history(progress.records, before, kept.step, folders.checkpoint)
    outcome: dict[str, Any] = {
        "steps": len(progress.records) - 1,
        "kept_step": kept.step,
        "collapsed": progress.collapsed,
        "reward_before": round(sum(progress.baseline) / len(progress.baseline), 3),
        "reward_after": round(kept.log_odds, 3),
        "reward_ratio": round(kept.probability / before, 3),
        "kl": round(kept.kl, 2),
    }
    return Trained(
        task=OPEN_JOKE.name,
        # It sees none of a joke's words but its opening ones.
        examples=jokes.train if settings.opening_words else [],
        rows=jokes.rows,
        outcome=outcome,
        prompt=prompter.form,
        note=note,
        optimised_against=[
            *(f"{name}:{identifier.identity}" for name in NAMES),
            # A gain through the encoder under the heads of `success` is no evidence either.
            *["success:heads"] * (identifier.description.encoder == DEFAULT_ENCODER),
        ],
    )


def _drawing(items: Sequence[Item], prompter: Prompter, settings: Settings) -> Draw:
    def draw(policy: Policy, step: int) -> list[Sample]:
        numbers = range(step * settings.batch_size, (step + 1) * settings.batch_size)
        batch = [items[number % len(items)] for number in numbers]
        requests = [
            Request(prompter.encode_item(item), digest_number("ppo", settings.seed, number))
            for item, number in zip(batch, numbers, strict=True)
        ]
        samples = policy.sample(prompter.tokenizer, requests, settings.max_tokens)
        return [
            replace(s, text=i.first_words + s.text) for i, s in zip(batch, samples, strict=True)
        ]

    return draw
