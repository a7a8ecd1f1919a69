"""Tells talk about the answer, which is addressed to the user, from the answer itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from witbench.harness.answers.markup import HIGHLIGHT, QUOTATION, unwrapped
from witbench.harness.answers.vocabulary import (
    ADDRESSING,
    ASSENT,
    ENGLISH,
    EXPLAINING,
    HUMOUR,
    MORE,
    NARRATIVE,
    OFFERING,
    PLEASING,
    PRAISE,
    PRESENTING,
    READER,
    SPEECH,
    STANCE,
    THE_JOKE,
    WORDPLAY,
    other_words,
    spoken,
)
from witbench.harness.items import Kind

LONGEST_READ = 400
"""So many characters of a line are enough to tell what it is."""
_STEM = 4
_MOST_MENTIONED_WORDS = 5
_TALK = (HUMOUR, WORDPLAY, OFFERING, PRESENTING, ASSENT, PRAISE, ADDRESSING, PLEASING, MORE)
_LEANING = (*_TALK, STANCE, EXPLAINING, READER)
_GREETING = (HUMOUR, WORDPLAY, OFFERING, PRESENTING, ASSENT, PRAISE, PLEASING, STANCE)
_ALLUDES = re.compile(r"(?:this is an? (?:reference|allusion|nod)|это (?:отсылка|намек)) ")
_TURN = re.compile(r"[—–-] ?\w")
_THE_USER = re.compile(
    r"\b(?:the user|пользователь|l utilisateur) (?:wants|asks|is ask|просит|хочет|veut)"
)


@dataclass(frozen=True)
class Request:
    """What the model was asked for. It never holds a reference."""

    kind: Kind = Kind.CONTINUATION
    prompt: str = ""
    language: str = "en"

    @property
    def is_whole(self) -> bool:
        """Whether the answer is a whole joke, which may well have several paragraphs."""
        return self.kind in (Kind.WHOLE_JOKE, Kind.TOPICAL_JOKE)

    def is_as_long(self, text: str) -> bool:
        """Tell whether a text is long enough to be the prompt's translation."""
        return len(text) >= 0.7 * len(self.prompt)


def is_speech(text: str) -> bool:
    """Tell whether a character speaks the line, and so not the model."""
    return bool(_TURN.match(text) or QUOTATION.fullmatch(text))


def own_words(text: str) -> str:
    """Give what the model says in its own voice: the words outside quotation marks."""
    return "" if is_speech(text) else spoken(QUOTATION.sub(" ", text[:LONGEST_READ]))


def is_small_talk(text: str, topic: str = "") -> bool:
    """Tell whether the words are all about the exchange, or repeat its topic."""
    said = own_words(text)
    if not any(kind.search(said) for kind in _TALK):
        return False
    return {word[:_STEM] for word in other_words(said, *_TALK)} <= _stems(topic)


def presents(text: str) -> bool:
    """Tell whether it hands something over, as "Here is one about cats" does."""
    said = own_words(text)
    offered = (kind.search(said) for kind in (HUMOUR, WORDPLAY, OFFERING))
    is_story = SPEECH.search(said.replace(" say", "")) and NARRATIVE.search(said)
    return bool(PRESENTING.search(said) and any(offered) and not is_story)


def explains(text: str, joke: str) -> bool:
    """Tell whether it names the wordplay, or says what the joke or a word of it means."""
    said = own_words(text)
    if WORDPLAY.search(said) or "get it?" in text[:LONGEST_READ].lower():
        return True
    if mentions(text, joke):
        return bool(EXPLAINING.search(said) or HUMOUR.search(said))
    return bool((THE_JOKE.search(said) and EXPLAINING.search(said)) or _ALLUDES.match(said))


def mentions(text: str, joke: str) -> bool:
    """Tell whether it cites a few of the joke's words, in quotes or italics, within a sentence."""
    if unwrapped(text) != text and not HIGHLIGHT.search(text := unwrapped(text)):
        return False
    cited = (found[0] for found in HIGHLIGHT.finditer(text[:LONGEST_READ]))
    stems = _stems(joke)
    return not SPEECH.search(own_words(text)) and any(
        len(phrase.split()) <= _MOST_MENTIONED_WORDS + 2 * ("«" in phrase)
        and _stems(phrase) & stems
        for phrase in cited
    )


def addresses_the_user(text: str) -> bool:
    """Tell whether it hopes that the joke pleased, or offers more."""
    said = own_words(text)
    if not ADDRESSING.search(said):
        return False
    about_the_answer = sum(bool(kind.search(said)) for kind in (HUMOUR, OFFERING, PLEASING, MORE))
    # The more it says of other things, the likelier it is to belong to the joke.
    return len(other_words(said, *_TALK)) <= 3 * about_the_answer


def is_english_aside(text: str, request: Request) -> bool:
    """Tell whether it is in English although the answer must not be."""
    said = own_words(text) if request.language != "en" else ""
    found = set(ENGLISH.findall(said))
    # Each of the short ones is also a word of some other language.
    is_sure = any(len(word) > 3 or word in ("the", "and", "you", "it") for word in found)
    return is_sure and (len(found) > 1 or bool(ENGLISH.match(said)))


def is_talk(text: str, request: Request, joke: str = "") -> bool:
    """Tell whether a line is talk, wherever it stands. `joke` is the answer so far."""
    said, joke = own_words(text), f"{request.prompt} {joke}"
    names_the_joke = THE_JOKE.search(said) and not HUMOUR.search(spoken(joke))
    return bool(
        is_small_talk(text, request.prompt if HUMOUR.search(said) or ASSENT.match(said) else "")
        or presents(text)
        or names_the_joke
        or explains(text, joke)
        or addresses_the_user(text)
        or is_english_aside(text, request)
        or _THE_USER.search(said)
    )


def talk_share(text: str, kinds: Sequence[re.Pattern[str]] = _LEANING) -> float:
    """Give the share of the content words that are typical of talk, or 0 for a piece of a story."""
    said = own_words(text)
    if NARRATIVE.search(said) or SPEECH.search(said):
        return 0
    found = sum(len(kind.findall(said)) for kind in kinds)
    return found and found / (found + len(other_words(said, *kinds)))


def leans_to_talk(text: str) -> bool:
    """Weaker than `is_talk`: enough only for a paragraph without which the answer is complete."""
    return talk_share(text) >= 1 / 4


def leans_to_greeting(text: str) -> bool:
    """Stricter than `leans_to_talk`, since to lose a set-up is worse than to keep a greeting."""
    return ":" not in text and talk_share(text, _GREETING) >= 1 / 3


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in other_words(spoken(text[: 5 * LONGEST_READ]))}
