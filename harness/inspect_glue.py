"""The few places where witbench reaches past Inspect's public interface."""

import functools
import importlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from inspect_ai._util.error import PrerequisiteError
from inspect_ai._util.registry import registry_add, registry_lookup
from inspect_ai.log._samples import active_samples
from inspect_ai.model import Model
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.model._model import active_model
from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.solver import TaskState
from inspect_ai.solver._task_state import sample_state
from inspect_ai.util import RegistryInfo, registry_info

from witbench.harness.errors import UserError

__all__ = [
    "PrerequisiteError",
    "active_generate_config",
    "active_model",
    "registry_lookup",
    "sample_state",
]

ScorerFactory = TypeVar("ScorerFactory", bound=Callable[..., Scorer])


class FatalError(PrerequisiteError):
    """A `UserError` in the form that Inspect prints without a traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(message, markup=False)

    def __repr__(self) -> str:
        return str(self.message)


class SignedScorer:
    """A scorer that knows its signature before it has scored anything."""

    def __init__(self, score: Scorer, signature: str) -> None:
        self._score, self.signature = score, signature

    async def __call__(self, state: TaskState, target: Target) -> Score | None:
        return await self._score(state, target)


def signature_of(scorer: Scorer) -> str | None:
    return scorer.signature if isinstance(scorer, SignedScorer) else None


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        # Rich, which draws Inspect's error panel, leaves out every frame up to this one.
        _rich_traceback_guard = True
        raise FatalError(str(error)) from None


def load_plugins() -> None:
    """Register witbench's tasks, systems and scorers, as Inspect does when it first needs one."""
    importlib.import_module("witbench.harness.plugins")


def models_under_way() -> set[str]:
    """Name the models that samples are being run on, as PROVIDER/NAME."""
    return {sample.model for sample in active_samples()}


def rescorable(factory: ScorerFactory) -> ScorerFactory:
    """Register a scorer as a built-in one too, since that is where `inspect score` looks for it.

    Only witbench's own get that second name, so that a user's never replaces one of Inspect's.
    """
    info = registry_info(factory)
    package, _, name = info.name.rpartition("/")
    if package == "witbench":
        alias = functools.update_wrapper(functools.partial(factory), factory)
        registry_add(
            alias, RegistryInfo(type="scorer", name=f"inspect_ai/{name}", metadata=info.metadata)
        )
    return factory


def hide_key_in_errors(model: Model) -> None:
    """Mask the key in a server's errors: some servers quote it, and Inspect logs them whole."""
    client = getattr(model.api, "http_client", None)
    if client and _hide_key not in client.event_hooks["response"]:
        client.event_hooks["response"].append(_hide_key)


async def _hide_key(response: Any) -> None:
    key = response.request.headers.get("authorization", "").rpartition(" ")[2]
    # A short stand-in such as "x" is no secret, and would match ordinary words.
    if response.is_error and len(key) >= 8:
        response._content = (await response.aread()).replace(key.encode(), b"[key]")


def server_of(model: Model | None) -> str | None:
    """Give the URL of a model that was pointed away from its provider's own."""
    if model is None:
        return None
    # The OpenAI SDK reads OPENAI_BASE_URL by itself, without Inspect's knowing.
    url = str(model.api.base_url or getattr(getattr(model.api, "client", None), "base_url", ""))
    return url if url and not url.startswith("https://api.openai.com/") else None
