"""The few places where witbench reaches past Inspect's public interface."""

import functools
import importlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from typing import Any, TypeVar
from urllib.parse import urlsplit

from inspect_ai._display.core import panel
from inspect_ai._util.dotenv import init_dotenv
from inspect_ai._util.error import PrerequisiteError
from inspect_ai._util.http import status_code_of
from inspect_ai._util.registry import registry_add, registry_lookup
from inspect_ai.log._samples import active_samples, sample_active
from inspect_ai.model import ChatMessage, Model
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.model._model import active_model
from inspect_ai.scorer import Score, Scorer, Target
from inspect_ai.scorer._score import _scorers
from inspect_ai.solver import TaskState
from inspect_ai.solver._task_state import sample_state
from inspect_ai.util import RegistryInfo, registry_info
from rich.markup import escape

from witbench.harness.errors import UserError

__all__ = [
    "PrerequisiteError",
    "active_generate_config",
    "active_model",
    "init_dotenv",
    "registry_lookup",
    "sample_state",
    "status_code_of",
]

_OWN_HOSTS = {
    "anthropic": "api.anthropic.com bedrock-*.amazonaws.com *aiplatform.googleapis.com",
    "cf": "api.cloudflare.com",
    "cloudflare": "api.cloudflare.com",
    "deepseek": "api.deepseek.com",
    "fireworks": "api.fireworks.ai",
    "grok": "api.x.ai",
    "groq": "api.groq.com",
    "hf-inference-providers": "router.huggingface.co",
    "llama-cpp-python": "localhost:8000",
    "meta": "api.meta.ai",
    "moonshot": "api.moonshot.ai",
    "ollama": "localhost:11434",
    "openai": "api.openai.com bedrock-mantle.*.api.aws",
    "openrouter": "openrouter.ai",
    "perplexity": "api.perplexity.ai",
    "sambanova": "api.sambanova.ai",
    "together": "api.together.xyz",
}
"""The addresses that Inspect's providers use when they are given none."""

# Inspect reads a task's title as markup, and so stops at a model whose name holds `[/red]`.
_title = panel.task_title
panel.task_title = lambda profile, show_model: escape(_title(profile, show_model))

ScorerFactory = TypeVar("ScorerFactory", bound=Callable[..., Scorer])


class FatalError(PrerequisiteError):
    """A `UserError` in the form that Inspect prints without a traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(message, markup=False)

    def __repr__(self) -> str:
        return str(self.message)


class SignedScorer:
    """A scorer that knows its signature before it has scored anything.

    One that asks a model gives `require_model`, which raises if it has none to ask.
    """

    def __init__(
        self, score: Scorer, signature: str, require_model: Callable[[], object] | None = None
    ) -> None:
        self._score, self.signature, self.require_model = score, signature, require_model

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


def scorers_under_way() -> list[SignedScorer]:
    """List those of witbench's scorers that will score the sample being run."""
    return [each for each in _scorers.get([]) if isinstance(each, SignedScorer)]


def log_as_input(messages: Sequence[ChatMessage]) -> None:
    """Make these the logged input of the sample being run. Inspect gave it a copy of its own."""
    if running := sample_active():
        bare = [message.model_copy(update={"metadata": None}) for message in messages]
        running.sample.input = bare if len(bare) > 1 else bare[0].text


def task_id() -> str | None:
    """Give the id that a run keeps through its retries, which ends the name of its log."""
    sample = sample_active()
    found = sample and re.search(r"_([A-Za-z\d]{22,})\.\w+$", sample.log_location)
    return found[1] if found else None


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


def address_of(model: Model) -> str | None:
    """Give the URL at which a model is asked, unless that is OpenAI's or is not known."""
    # The OpenAI SDK reads OPENAI_BASE_URL by itself, without Inspect's knowing.
    url = str(model.api.base_url or getattr(getattr(model.api, "client", None), "base_url", ""))
    return url if url and not url.startswith("https://api.openai.com/") else None


def server_of(model: Model | None) -> str | None:
    """Give the URL of a model that was pointed away from its provider's own."""
    url = address_of(model) if model else None
    return url if url and not is_own_host(str(model), urlsplit(url).netloc or url) else None


def is_own_host(model: str, host: str) -> bool:
    """Tell whether a host is the one that the provider of PROVIDER/NAME uses by default."""
    return any(fnmatch(host, own) for own in _OWN_HOSTS.get(model.partition("/")[0], "").split())
