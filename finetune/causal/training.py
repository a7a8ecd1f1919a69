"""Fine-tuning a causal model, whole or with LoRA, with loss on the answer only."""

import importlib.util
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import torch
from peft import LoraConfig, get_peft_model
from pydantic import Field, model_validator
from torch.nn.utils.rnn import pad_sequence
from transformers import Trainer, set_seed

from witbench.finetune.training.data import JokeTaskSettings, training_jokes
from witbench.finetune.training.fitting import IGNORED, Encoded, FitSettings, fit, is_sharded
from witbench.finetune.training.job import Folders, Trained
from witbench.harness import workspace
from witbench.harness.benchmarks import TaskDefinition
from witbench.harness.data.jokes import Joke
from witbench.harness.errors import UserError
from witbench.harness.items import Item
from witbench.harness.models.checkpoints import Checkpoint, find_checkpoint
from witbench.harness.models.devices import pick_device, pick_training_dtype
from witbench.systems.engine.loading import load_model, load_tokenizer
from witbench.systems.engine.settings import Decoding
from witbench.systems.local.prompts import START, Prompter
from witbench.tasks import topical_ru


class Settings(FitSettings, JokeTaskSettings):
    prompt: str
    """A template with the item's parts in braces, `plain`, `start` or `chat`."""
    chat_template: str | None = None
    """A Jinja template, for a base whose tokenizer lacks the one that it was tuned on."""
    system_prompt: bool | str = False
    """The system prompt to train with, as `-T system_prompt=` of `topical_ru` takes it."""
    four_bit: bool = False
    """QLoRA: the base is held in 4 bits while the adapter trains."""
    decoding: dict[str, float] = Field(default_factory=dict)
    """The engine's settings that the checkpoint carries."""
    rank: int = Field(ge=0)
    """The rank of the LoRA adapter. Zero trains every weight."""
    lora_alpha: float | None = Field(default=None, gt=0)
    """The default is twice the rank."""
    max_length: int = Field(default=256, ge=2)
    """Longer examples are left out: cut short, they would teach the model to stop midway."""

    @property
    def placement(self) -> tuple[torch.device, torch.dtype]:
        device = pick_device(self.device)
        return device, pick_training_dtype(device, self.dtype, frozen_base=bool(self.rank))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        Decoding.model_validate(self.decoding)
        if self.four_bit and not self.rank:
            raise ValueError("4-bit weights cannot be trained; give a `rank`")
        if self.system_prompt and self.definition.name != topical_ru.TOPICAL_RU.name:
            raise ValueError("only topical_ru has a system prompt")
        return self


def train(settings: Settings, folders: Folders) -> Trained:
    if settings.four_bit and importlib.util.find_spec("bitsandbytes") is None:
        raise UserError("4-bit training needs the extra `qlora`. Run `pip install bitsandbytes`.")
    task = settings.definition
    jokes = training_jokes(settings, task.kind)
    # The base comes last: a mistake should not have to wait for its download.
    system, base = topical_ru.system_text(settings.system_prompt), find_checkpoint(settings.base)
    prompter = Prompter(load_tokenizer(base), settings.prompt)
    if settings.chat_template:
        prompter.tokenizer.chat_template = settings.chat_template
    train, validation = (
        _encode_all(prompter, _items(part, task, system), settings.max_length)
        for part in (jokes.train, jokes.validation)
    )
    model = _trainable_model(base, settings)
    outcome = fit(
        model,
        (train, validation),
        collate,
        settings,
        folders,
        base_weights=base.weights_hash,
        trainer_class=AnswerTrainer,
    )
    if settings.rank:
        # Only now: at each save of a state, PEFT would look this name up on the hub.
        by_path = base.folder == workspace.user_path(base.name)
        model.active_peft_config.base_model_name_or_path = (
            str(base.folder) if by_path else base.name
        )
        model.save_pretrained(folders.checkpoint, save_embedding_layers=False)
        (folders.checkpoint / "README.md").unlink(missing_ok=True)
    elif not is_sharded():
        model.save_pretrained(folders.checkpoint)
    if settings.chat_template or not settings.rank:
        prompter.tokenizer.save_pretrained(folders.checkpoint)
    too_long = len(jokes.train + jokes.validation) - len(train + validation)
    return Trained(
        task=task.name,
        examples=jokes.train,
        rows=jokes.rows | {"too_long": too_long},
        outcome=outcome | {"kept_from": jokes.kept_from},
        prompt=settings.prompt,
        base_weights=base.weights_hash if settings.rank else None,
        system_prompt=system,
        decoding=settings.decoding,
    )


def _items(jokes: Sequence[Joke], task: TaskDefinition, system: str) -> list[Item]:
    """Make an item of every joke, even where several share an id."""
    items = (item for joke in jokes if task.to_items for item in task.to_items([joke]))
    return [item.model_copy(update={"system": system}) for item in items]


def _encode_all(prompter: Prompter, items: Sequence[Item], max_length: int) -> list[Encoded]:
    encoded = [encode(prompter, item) for item in items]
    if not (fitting := [e for e in encoded if len(e["input_ids"]) <= max_length]):
        raise UserError(f"Every example is over {max_length} tokens. Raise `max_length`.")
    return fitting


def encode(prompter: Prompter, item: Item) -> Encoded:
    """The prompt's tokens are the very ones that `local/` will send."""
    tokenizer = prompter.tokenizer
    prompt = list(prompter.encode_item(item))
    # Tokenised after the prompt's last words, the answer starts as it would in running text.
    lead = str(tokenizer.decode(prompt[-8:]))
    unspaced = lead[-1:].isspace() or prompter.form == START
    answer = item.references[0] if unspaced else f" {item.references[0]}"
    plain = partial(tokenizer.encode, add_special_tokens=False)
    before, together = plain(lead), plain(lead + answer)
    tokens = together[len(before) :] if together[: len(before)] == before else plain(answer)
    if tokenizer.eos_token_id is None:
        raise UserError(
            "The base's tokenizer has no end token, so it cannot learn to stop. Add one."
        )
    tokens.append(tokenizer.eos_token_id)
    return {"input_ids": prompt + tokens, "labels": [IGNORED] * len(prompt) + tokens}


def collate(examples: list[Encoded]) -> dict[str, torch.Tensor]:
    """Padding on the right needs no mask, since no real token looks ahead."""
    return {
        key: pad_sequence([torch.tensor(e[key]) for e in examples], True, padding)
        for key, padding in (("input_ids", 0), ("labels", IGNORED))
    }


class AnswerTrainer(Trainer):
    """Computes logits only where there is a label, which spares most of the largest product."""

    def compute_loss(self, model: Any, inputs: dict[str, Any], *args: Any, **options: Any) -> Any:
        following = inputs["labels"].roll(-1, dims=1)
        labelled = following != IGNORED
        inputs = {**inputs, "shift_labels": following[labelled][None], "use_cache": False}
        head = self.accelerator.unwrap_model(model).get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, given: given[0][labelled][None]):
            return super().compute_loss(model, inputs, *args, **options)


def _trainable_model(base: Checkpoint, settings: Settings) -> Any:
    device, dtype = settings.placement
    # Weights that are updated stay in float32: a small step would vanish in 16 bits.
    dtype = dtype if settings.rank else torch.float32
    # FSDP moves each GPU's share to it, and the whole might not fit there.
    device = torch.device("cpu") if is_sharded() else device
    model = load_model(base, device, dtype, as_base=True, four_bit=settings.four_bit)
    set_seed(settings.seed)
    if not settings.rank:
        return model.requires_grad_()
    config = LoraConfig(
        r=settings.rank,
        lora_alpha=settings.lora_alpha or 2 * settings.rank,  # type: ignore[arg-type]
        target_modules="all-linear",
        task_type="CAUSAL_LM",
    )
    return get_peft_model(model, config)
