"""What went wrong with a request to a served model, in words that a user can act on."""

import re
from dataclasses import dataclass

from inspect_ai.log import EvalError
from inspect_ai.model import Model

from witbench.harness.errors import first_line
from witbench.harness.inspect_glue import status_code_of

_LONGEST_QUOTE = 200
_BAD_REQUEST = {400, 413, 422}
# Providers report all of these as HTTP 400, so only their words tell them apart.
_ACCOUNT = re.compile(
    r"credit|balance|billing|quota|payment|funds|spend|usage limit|api.?key"
    r"|account|organi[sz]ation|subscription|arrear",
    re.I,
)
_SETTING = re.compile(r"unsupported|not support|parameter|argument|temperature|top_[pk]", re.I)
_CONTENT = re.compile(
    r"(?:content|usage)\W(?:\w+\W)?(?:polic|filter|risk|moderation)|inappropriate|flagged", re.I
)
_REMEDIES = {
    401: ("did not accept the key", "Check the key"),
    402: ("is out of credit", "Check the account"),
    403: ("denied access", "Check the key and its rights"),
    404: ("is not known to the server", "Check the name"),
    429: ("is out of quota, or still rate-limited after every retry", "Check the account"),
}
_WRAPPERS = ("RetryError", "ModelGenerateError")
"""Inspect's errors around an SDK's. One shows no cause, and the other the whole request."""
_FAILED_REQUEST = re.compile(
    "|".join([r"(?:HTTP|Error code:) \d{3}|gave no answer \(", *_WRAPPERS])
)


@dataclass(frozen=True)
class Fault:
    status: int | None
    """The HTTP status, or None if no answer came."""
    said: str
    """The server's own words, or else the client library's."""

    @property
    def may_be_the_items(self) -> bool:
        """Whether another item could be answered, with the same account and settings."""
        blamed = _ACCOUNT.search(self.said) or _SETTING.search(self.said)
        return self.status in _BAD_REQUEST and not blamed

    @property
    def is_refusal(self) -> bool:
        """Whether the model's own filter objected to the item."""
        return self.may_be_the_items and bool(_CONTENT.search(self.said))

    def __str__(self) -> str:
        """Finish a sentence that starts with the model's name."""
        said = self.said[:_LONGEST_QUOTE]
        if self.status is None:
            return f"gave no answer ({said}). Check its name, key and server."
        if self.status in _REMEDIES:
            what, remedy = _REMEDIES[self.status]
        elif self.status >= 500:
            what, remedy = "met a server error", "Try again later"
        else:
            to_check = "account" if _ACCOUNT.search(self.said) else "settings and the prompt"
            what, remedy = "turned the request down", f"Check the {to_check}"
        # A server quotes the two ends of a wrong key.
        quote = "" if self.status == 401 else f": {said}"
        return f"{what} (HTTP {self.status}{quote}). {remedy}."


def is_failed_request(error: BaseException) -> bool:
    """Tell a request that failed from a bug, or from one of Inspect's limits."""
    return type(error).__name__ in _WRAPPERS or any(map(_status, _causes(error)))


def fault_of(error: BaseException, model: Model) -> Fault:
    """Find an SDK's error, which Inspect wraps in one or two of its own."""
    causes = _causes(error)
    unwrapped = next((each for each in causes if type(each).__name__ not in _WRAPPERS), error)
    error = next(filter(_status, reversed(causes)), unwrapped)
    body = getattr(error, "body", None)
    while isinstance(body, dict):
        body = body.get("error") or body.get("message") or body.get("detail")
    said = " ".join(body.split()).rstrip(".") if isinstance(body, str) else first_line(error)
    if len(key := model.api.api_key or "") >= 8:
        said = said.replace(key, "[key]")
    return Fault(_status(error), said)


def names_failed_request(message: str) -> bool:
    """Tell whether an error in a log came from a server or an account, and not from the model."""
    return bool(_FAILED_REQUEST.search(message))


def cause_in(error: EvalError) -> str:
    """Give a logged error's message, or for one of Inspect's wrappers that of its cause."""
    if not error.message.startswith(_WRAPPERS):
        return error.message.strip()
    inner = error.traceback.rpartition("\nThe above exception was the direct cause")[0].strip()
    said = inner.rpartition("\n")[2].strip(" .")[:_LONGEST_QUOTE] or "no answer"
    return f"A request failed ({said}). Check the account, the settings and the server."


def _causes(error: BaseException) -> list[BaseException]:
    return [error, *(_causes(error.__cause__) if error.__cause__ else [])]


def _status(error: BaseException) -> int | None:
    status = status_code_of(error)
    return status if status and 400 <= status < 600 else None
