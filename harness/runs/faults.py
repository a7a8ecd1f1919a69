"""What went wrong with a request to a served model, in words that a user can act on."""

import re
from dataclasses import dataclass

from witbench.harness.errors import first_line

_LONGEST_QUOTE = 300
_BAD_REQUEST = {400, 413, 422}
# Providers report these under HTTP 400 too, so only their words tell them from a bad item.
_ACCOUNT = re.compile(
    r"credit|balance|billing|quota|payment|funds|budget|spend|usage limit|api.?key"
    r"|account|organi[sz]ation|subscription|arrear",
    re.I,
)
_SETTING = re.compile(r"unsupported|not support|parameter|argument|temperature|top_[pk]", re.I)
_REMEDIES = {
    401: ("did not accept the key", "Check the key"),
    402: ("is out of credit", "Check the account"),
    403: ("denied access", "Check the key and its rights"),
    404: ("is not known to the server", "Check the name"),
    429: ("is out of quota, or still rate-limited after every retry", "Check the account"),
}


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

    def __str__(self) -> str:
        """Finish a sentence that starts with the model's name."""
        if self.status is None:
            return f"failed ({self.said}). Check its name, key and server."
        if self.status in _REMEDIES:
            what, remedy = _REMEDIES[self.status]
        elif self.status >= 500:
            what, remedy = "met a server error", "Try again later"
        else:
            to_check = "account" if _ACCOUNT.search(self.said) else "settings"
            what, remedy = "turned the request down", f"Check the {to_check}"
        return f"{what} (HTTP {self.status}: {self.said}). {remedy}."


def fault_of(error: BaseException) -> Fault:
    """Find an SDK's error, which Inspect wraps in one or two of its own."""
    chain = [error]
    while cause := chain[-1].__cause__:
        chain.append(cause)
    error = next((each for each in chain[::-1] if getattr(each, "status_code", None)), chain[-1])
    body = getattr(error, "body", None)
    while isinstance(body, dict):
        body = body.get("error") or body.get("message") or body.get("detail")
    said = " ".join(body.split()).rstrip(".") if isinstance(body, str) else first_line(error)
    return Fault(getattr(error, "status_code", None), said[:_LONGEST_QUOTE])
