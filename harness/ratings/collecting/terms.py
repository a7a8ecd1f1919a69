"""Settles a study's terms, from those that it had and the options that are given now."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cyclopts import Parameter

from witbench.harness import workspace
from witbench.harness.errors import UserError
from witbench.harness.ratings.collecting.wording import (
    ENGLISH,
    LANGUAGES,
    read_words,
    shipped_words,
    words_of,
)
from witbench.harness.ratings.store import Rater
from witbench.harness.ratings.studies import Study, Terms
from witbench.harness.tables.text_files import read_text
from witbench.harness.terminal import tell

MAX_CONSENT = 20_000
ABOUT_RATERS = {
    "age": ("Your age", ["18–24", "25–34", "35–44", "45–54", "55–64", "65 or over"]),
    "gender": ("Your gender", ["woman", "man", "another"]),
    "language": ("Your level in the jokes' language", ["native", "C1–C2", "B1–B2", "A1–A2"]),
}
"""Each question with its answers, which are stored in English whatever the page's language."""


@Parameter(name="*", group="The page. A study keeps these until you give others")
@dataclass(frozen=True, kw_only=True)
class PageOptions:
    """How the page is served.

    Args:
        host: The default is 127.0.0.1. Any but a loopback address turns --invite on.
        port: The default is 8765, and 0 takes a free one.
        invite: Let in only those who have the printed link, as behind a proxy or a tunnel.
        language: en, es, fr, ru, or a TOML file of your own words. The default is the jokes'.
        consent: A text file to show in place of the built-in consent text.
        ask: Optional questions about the rater, with commas: age, gender, language. Or none.
        per_rater: Stop each rater after so many texts.
    """

    host: str | None = None
    port: int | None = None
    invite: bool | None = None
    language: str | None = None
    consent: Path | None = None
    ask: str | None = None
    per_rater: int | None = None


def settle_terms(study: Study, raters: Sequence[Rater], options: PageOptions) -> Terms:
    """An option that is given replaces its term, and the other terms stay as they were."""
    if options.per_rater is not None and options.per_rater < 1:
        raise UserError("--per-rater must be at least 1. Raise it.")
    earlier = study.terms or _first_terms(study, raters)
    given = {
        "host": options.host,
        "port": options.port,
        "invite_only": options.invite,
        "consent": options.consent and _consent(options.consent),
        "ask": None if options.ask is None else _asked(options.ask),
        "per_rater": options.per_rater,
    }
    terms = earlier.model_copy(update={name: v for name, v in given.items() if v is not None})
    if options.language is not None:
        terms.language, terms.own_words = _language(options.language, terms.language)
    elif not study.terms and study.language not in LANGUAGES:
        tell(f"The page has no words in {study.language!r}. Give --language a file of your own.")
    if not is_loopback(terms.host):
        if options.invite is False:
            raise UserError(f"A page on {terms.host} needs its invite. Give --host 127.0.0.1.")
        terms.invite_only = True
    consent = words_of(terms)["consent"]
    if others := sum(rater.consent != consent for rater in raters):
        tell(f"{others:,} of the raters agreed to another consent text, which is kept with them.")
    return terms


def describe_terms(terms: Terms) -> str:
    parts = [
        "by invitation" if terms.invite_only else "open on this machine",
        f"in the language {words_of(terms)['language']}",
        "your consent text" if terms.consent or "consent" in terms.own_words else "",
        f"asks for {' and '.join(terms.ask)}" if terms.ask else "",
        f"at most {terms.per_rater:,} for each rater" if terms.per_rater else "",
    ]
    return f"Its terms: {'; '.join(filter(None, parts))}."


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _first_terms(study: Study, raters: Sequence[Rater]) -> Terms:
    """Give the defaults. If 0.3.0 served the study, its raters' records show some of its terms."""
    terms = Terms(language=study.language if study.language in LANGUAGES else ENGLISH)
    if study.kind is None:  # Every later version records it.
        tell(
            f"0.3.0 kept no terms for {study.name}. If it had --invite, --per-rater, --host or "
            "--port, give them once more. --consent and --ask are taken from its raters, if any."
        )
    if raters:
        terms.ask = [name for name in ABOUT_RATERS if any(name in r.about for r in raters)]
        if raters[-1].consent != shipped_words(ENGLISH)["consent"]:
            terms.consent = raters[-1].consent
    return terms


def _consent(file: Path) -> str:
    text = read_text(workspace.user_path(file)).strip()
    if not 0 < len(text) <= MAX_CONSENT:
        raise UserError(f"{file} must hold from 1 to {MAX_CONSENT:,} characters. Edit it.")
    return text


def _asked(listed: str) -> list[str]:
    names = [] if listed == "none" else re.findall(r"[^,\s]+", listed)
    if not set(names) <= set(ABOUT_RATERS):
        raise UserError(f"--ask takes `none`, or only these: {', '.join(ABOUT_RATERS)}.")
    return list(dict.fromkeys(names))


def _language(given: str, present: str) -> tuple[str, dict[str, str]]:
    """Give the shipped language that the page is to have, and the owner's words over it."""
    if given.lower() in LANGUAGES:
        return given.lower(), {}
    if not (path := workspace.user_path(given)).is_file():
        raise UserError(
            f"--language takes {', '.join(LANGUAGES)} or a file, and {given!r} is neither. For "
            f"another language, translate a copy of {LANGUAGES[ENGLISH]} and give its path."
        )
    own = read_words(path, present)
    if missing := [name for name in shipped_words(present) if name not in own]:
        some = ", ".join(missing[:5]) + f" and {len(missing) - 5} more" * (len(missing) > 5)
        tell(f"{path} lacks {some}. The page has those in the language {present}.")
    return present, own
