"""What plugs into a user's own run of transformers' `Trainer`, or of one of TRL's trainers."""

from witbench.finetune.hooks.callback import JokeCallback
from witbench.finetune.hooks.rewards import reward

__all__ = ["JokeCallback", "reward"]
