"""A language model with a value head, and the samples that it is trained on."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from witbench.harness.errors import UserError
from witbench.systems.engine.engine import Engine
from witbench.systems.engine.settings import Decoding, Request


@dataclass(frozen=True)
class Sample:
    prompt: tuple[int, ...]
    tokens: tuple[int, ...]
    text: str


class Policy(nn.Module):
    """Stays in evaluation mode: dropout would move the probability ratio before any update."""

    def __init__(self, model: Any, trained_layers: int | None = None) -> None:
        super().__init__()
        self.model = model.requires_grad_(trained_layers is None)
        if trained_layers:
            _layers(model)[-trained_layers:].requires_grad_()
        width = model.get_output_embeddings().in_features
        self.value_head = nn.Linear(width, 1, device=model.device)
        for parameter in self.value_head.parameters():
            nn.init.zeros_(parameter)
        self.eval()

    def trained_weights(self) -> dict[str, Tensor]:
        own = {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
        return {name: weight.detach().to("cpu", copy=True) for name, weight in own.items()}

    def sample(self, tokenizer: Any, requests: Sequence[Request], max_tokens: int) -> list[Sample]:
        """At temperature 1 with nothing cut off, as the probability ratio assumes."""
        engine = Engine(copy.deepcopy(self.model), tokenizer)
        done = engine.generate(requests, Decoding(max_new_tokens=max_tokens, single_line=True))
        return [Sample(r.prompt, d.tokens, d.text) for r, d in zip(requests, done, strict=True)]

    def forward(self, samples: Sequence[Sample]) -> tuple[Tensor, Tensor]:
        """For the generated tokens, end to end: their log probabilities, and the values before."""
        ids = pad_sequence([torch.tensor(s.prompt + s.tokens) for s in samples], True)
        generated = pad_sequence(
            [torch.arange(len(s.prompt + s.tokens)) >= len(s.prompt) for s in samples], True
        )[:, 1:]
        ids, states = ids.to(self.model.device), []

        def only_generated(_: nn.Module, given: tuple[Tensor]) -> Tensor:
            states.append(given[0][generated])
            return states[0][None]

        # Padding on the right needs no mask, since no real token looks ahead.
        with self.model.get_output_embeddings().register_forward_pre_hook(only_generated):
            logits = self.model(input_ids=ids[:, :-1], use_cache=False).logits[0]
        log_probs = -nn.functional.cross_entropy(logits, ids[:, 1:][generated], reduction="none")
        return log_probs, self.value_head(states[0])[:, 0]


def _layers(model: Any) -> nn.ModuleList:
    for module in model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == model.config.num_hidden_layers:
            return module
    raise UserError("The layers of this model were not found. Leave out `trained_layers`.")
