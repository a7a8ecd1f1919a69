"""Training recipes, and `JokeCallback` and `reward` for a training loop of your own."""

import importlib
from typing import TYPE_CHECKING

__all__ = ["JokeCallback", "reward"]

if TYPE_CHECKING:
    from witbench.finetune.hooks import JokeCallback, reward
else:

    def __getattr__(name: str) -> object:
        # On first use, so that the command line does not wait for torch.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.hooks"), name)
