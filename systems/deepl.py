"""`deepl/default`: DeepL through its official SDK."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from inspect_ai.model import ChatMessage, ChatMessageUser, GenerateConfig, ModelOutput, modelapi

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.hashing import digest
from witbench.harness.inspect_glue import plain_errors
from witbench.harness.items import Item, Kind, find_cue
from witbench.harness.models.batching import Batcher
from witbench.harness.runs.prompts import Variant
from witbench.systems.provider import Provider
from witbench.systems.translation_memory import TranslationMemory

VERSION = 1
MAX_TEXTS = 50
MAX_BYTES = 128 * 1024 - 1024
"""DeepL's limit on a request, less room for its other fields."""

_TARGETS = {"pt": "PT-PT"}
_CAUSES = {
    403: "did not accept the key. Check DEEPL_AUTH_KEY",
    456: "says that the character quota is spent. Raise it, or wait for the next period",
    429: "is still rate-limiting after every retry. Try again later",
    404: "is not at that address. Check DEEPL_SERVER_URL",
    None: "could not be reached. Check the network and DEEPL_SERVER_URL",
}


@modelapi("deepl")
class DeepL(Provider):
    honoured, takes_url = (), True

    def __init__(self, model_name: str, base_url: str | None = None, **given: Any) -> None:
        self._server = base_url or os.environ.get("DEEPL_SERVER_URL") or None
        super().__init__(model_name, self._server, **given)
        self._key = (given.get("api_key") or os.environ.get("DEEPL_AUTH_KEY", "")).strip()
        self._forgotten_before = 0.0
        self._batcher = Batcher(self._translate, quiet=0.2)
        # Rescoring names the fingerprint, and needs no key.
        if self._verified:
            with plain_errors():
                self._check_key()

    def fingerprint(self) -> str:
        if self.name != "default":
            raise UserError(f"There is no deepl/{self.name}. Use deepl/default.")
        return digest(VERSION, self._server)

    def forget(self) -> None:
        """Use no translation that was stored before now."""
        self._forgotten_before = time.time()

    def _check_key(self) -> None:
        # The HTTP library would quote a key that cannot go in a header.
        if not (self._key and self._key.isascii() and self._key.isprintable()):
            raise UserError("DeepL has no usable key. Set DEEPL_AUTH_KEY to your API key.")

    def reword(
        self, messages: list[ChatMessage], item: Item, variant: Variant
    ) -> list[ChatMessage]:
        if not variant.is_empty:
            raise UserError("DeepL reads the source alone. Leave out `prompt` and `shots`.")
        return [ChatMessageUser(content=item.plain)]

    async def answer(self, messages: list[ChatMessage], config: GenerateConfig) -> ModelOutput:
        cue = find_cue(messages)
        if cue is None or cue.item.kind is not Kind.TRANSLATION:
            raise UserError("DeepL only translates. Use it with the wordplay task.")
        if _size(cue.item.plain) > MAX_BYTES:
            return self.verbatim("", error="the text is over DeepL's limit of 128 KiB")
        output = self.verbatim(await self._batcher.submit((cue.item.language, cue.item.plain)))
        output.metadata = {**(output.metadata or {}), "characters": len(cue.item.plain)}
        return output

    def _translate(self, asked: list[tuple[str, str]]) -> list[str]:
        known = {}
        for language in {language for language, _ in asked}:
            memory = TranslationMemory(workspace.home(), f"{self._fingerprint}-{language}")
            texts = dict.fromkeys(text for into, text in asked if into == language)
            found = memory.recall(texts, self._forgotten_before)
            for batch in within_limits([text for text in texts if text not in found]):
                translated = dict(zip(batch, self._request(batch, language), strict=True))
                # Stored at once, since the next request may be the one that ends the run.
                memory.keep(translated)
                found |= translated
            known[language] = found
        return [known[language][text] for language, text in asked]

    def _request(self, texts: list[str], language: str) -> list[str]:
        import deepl

        target = _TARGETS.get(language, language.upper())
        try:
            results = self._client.translate_text(texts, source_lang="EN", target_lang=target)
        except deepl.DeepLException as error:
            status = error.http_status_code
            # The server's own words may quote the key.
            cause = _CAUSES.get(status, f"answered with HTTP {status}. Try again later")
            raise UserError(
                f"DeepL {cause}. Finished translations are kept, and are not paid for again."
            ) from None
        return [result.text for result in results]

    @cached_property
    def _client(self) -> Any:
        import deepl

        self._check_key()
        return deepl.DeepLClient(self._key, server_url=self._server, send_platform_info=False)


def within_limits(texts: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    for text in texts:
        if len(batch) == MAX_TEXTS or sum(map(_size, [*batch, text])) > MAX_BYTES:
            yield batch
            batch = []
        batch.append(text)
    if batch:
        yield batch


def _size(text: str) -> int:
    """Count a text's bytes as the SDK sends it: in a JSON list, with all but ASCII escaped."""
    return len(json.dumps(text)) + 2
