"""Takes the labels, headings and announcements out of a reply, and notes what each introduces."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from witbench.harness.answers.markup import Line, unwrapped, without_emoji
from witbench.harness.answers.talk import Request, is_small_talk, leans_to_talk, own_words, presents
from witbench.harness.answers.vocabulary import (
    ASSENT,
    EXPLAINING,
    HUMOUR,
    MORE,
    OFFERING,
    PRAISE,
    PRESENTING,
    SPEECH,
    WORDPLAY,
    any_of,
    other_words,
    spoken,
)
from witbench.harness.items import Kind
from witbench.harness.text import words

ANSWER = "answer"
"""What stands before it, with no label, is a preamble."""
FINAL = "final answer"
"""It outranks any earlier answer."""
OPTIONS = "options"
"""The first of several answers."""
SECOND_HALF = "second half"
"""The punchline of a whole joke."""
ANOTHER = "another answer"
"""It is the answer only if none came before it."""
NOTE = "note"

_NOTE = any_of(
    """explanation, notes?, nb, why (?:it|this) (?:works|is funny), why it s funny, breakdown,
    literal*, back translation, meaning, analysis, reasoning, thoughts?, context, english, original,
    source, title, topic, пояснение, объяснение, примечание, почему это смешно, в чем соль, тема,
    название, explications?, remarque, littéral*, anglais"""
)
_SETUP = any_of("set ?up, q, question, вопрос, завязка")
_PUNCHLINE = any_of("punch ?line, answer, ответ, панчлайн, réponse, chute")
_WHOLE = any_of("joke, one liner, assistant, response, output, option, шутка, анекдот, вариант")
_TRANSLATION = any_of("translation, traduction, перевод, french, français*, fr, version, pun")
_FINAL = any_of("final*, итогов*, окончательн*")
_QUALIFIER = any_of(
    "alternat*, variante, bonus, short, preserving, adapted, suggested, proposée, possible"
)
_LABEL_WORDS = (_NOTE, _SETUP, _PUNCHLINE, _WHOLE, _TRANSLATION, _FINAL, _QUALIFIER)
_OR = any_of("or, или, ou(?: bien)?, sinon")
_WHY = any_of("why, because, breakdown, explanation, how it, почему, pourquoi")
_SEVERAL = any_of(
    "few, some, several, couple, two, three, options, пара, несколько, два, три, варианты, "
    "quelques, plusieurs, deux, trois"
)
_NARRATING = any_of("he, she, they, it(?! s), because")
_RIDDLE = any_of("why, what, how, who, where, when, which")

_COLON = re.compile(r"(.{1,250}?) ?:(\**)(?: (.+))?")
_DASH = re.compile(r"(\**(?:Punchline|Answer|Translation|Traduction)\**) [—–-] (.+)")
_SENTENCE_END = re.compile(r"[.!…] (?=[^a-zа-я?!])")
# French puts a space before `?` and `!`. Marks that touch the next word may belong to it.
_PROMPT_END = r"(?:(?: [?!])?[^\w\s]*(?: (?:→ |-> )?|$)|[?!.…:,—]+)"


def labelled(lines: list[Line], request: Request) -> list[Line]:
    """Give the lines that are left, each with the label that stood before it."""
    found: list[Line] = []
    waiting: Line | None = None
    for piece in _pieces(lines, request):
        if piece.text and waiting:
            bullet = piece.bullet or waiting.bullet
            piece = replace(piece, label=waiting.label, gap=waiting.gap, bullet=bullet)
        elif waiting and waiting.label in (ANOTHER, OPTIONS) and piece.label == ANSWER:
            piece = replace(piece, label=waiting.label)
        found += [piece] if piece.text else []
        waiting = None if piece.text else piece
    return found


def _pieces(lines: Iterable[Line], request: Request) -> Iterator[Line]:
    """Yield each line, after a line with no text for each label that it began with."""
    for line in lines:
        text = line.text
        if line.bullet == "- " and request.kind is not Kind.CONTINUATION and text[0] != "*":
            # It is a turn of a dialogue, whatever it says.
            yield line
            continue
        # Such as a greeting, an announcement, the set-up's label, the set-up and one more label.
        for _ in range(5):
            if not text or not (split := _first_label(text, line, request)):
                break
            label, text = split
            yield replace(line, text="", label=label)
        if text:
            yield replace(line, text=without_emoji(text))


def _first_label(text: str, line: Line, request: Request) -> tuple[str, str] | None:
    """Give what the text's first part labels the rest as, and that rest."""
    bare = unwrapped(text, keep_quotes=True)
    if request.kind is Kind.WHOLE_JOKE and starts_with(bare, request.prompt):
        return None
    if not request.is_whole and (rest := _after_prompt(text, request.prompt)) is not None:
        return ANSWER, rest
    if (colon := _COLON.fullmatch(bare)) and own_words(bare):
        head, rest = colon[1], colon[3] or ""
        label = _named(head, request) or _announced(head, request, ends_line=not rest)
        # In a list of options, each may have a name in bold.
        if label or (line.bullet and head.startswith("**") and rest):
            return label, rest
    if (dash := _DASH.fullmatch(bare)) and _named(dash[1], request) == ANSWER:
        return ANSWER, dash[2]
    if (line.is_heading or bare != text or _OR.fullmatch(text.lower())) and (
        label := _named(bare, request)
    ):
        return label, ""
    for end in reversed(list(islice(_SENTENCE_END.finditer(text, 0, 250), 3))):
        if _is_greeting(text[: end.end()], text[end.end() :], request):
            return "", text[end.end() :]
    return None


def _named(head: str, request: Request) -> str:
    """Read a label that consists of a label's words alone, such as "Final answer"."""
    said = spoken(head)
    if said == "a":
        return SECOND_HALF if request.is_whole else ANSWER
    if _OR.fullmatch(said):
        return ANOTHER
    if len(said.split()) > 5 or other_words(said, *_LABEL_WORDS, WORDPLAY):
        return ""
    is_gloss = _TRANSLATION.search(said) and request.kind is not Kind.TRANSLATION
    if _NOTE.search(said) and not _WHOLE.search(said):
        return NOTE
    if MORE.search(said):
        return ANOTHER
    if _SETUP.search(said):
        return ANSWER if request.is_whole else NOTE
    if _FINAL.search(said) and len(said.split()) > 1:
        return FINAL
    if _PUNCHLINE.search(said):
        return SECOND_HALF if request.is_whole else ANSWER
    if is_gloss or (WORDPLAY.search(said) and not _TRANSLATION.search(said)):
        return NOTE
    if said.startswith(("the joke", "the pun")):
        return ANOTHER
    return ANSWER if _WHOLE.search(said) or _TRANSLATION.search(said) else ""


def _announced(head: str, request: Request, *, ends_line: bool) -> str:
    """Read the words before a colon, which may instead lead in to a character's speech."""
    said = own_words(head)
    is_sure = presents(head) or is_small_talk(head, request.prompt * bool(HUMOUR.search(said)))
    if not ends_line:
        is_offer = any(kind.search(said) for kind in (HUMOUR, OFFERING, PRESENTING, ASSENT))
        is_sure = is_sure and is_offer and not SPEECH.search(said.removesuffix("say"))
    elif not is_sure and not SPEECH.search(said):
        if request.is_whole:
            is_sure = bool(HUMOUR.search(said) or ASSENT.match(said) or leans_to_talk(head))
        else:
            is_sure = not _NARRATING.match(said) and not re.search('[:"“]', request.prompt)
    if not is_sure:
        return ""
    if MORE.search(said) or _OR.match(said) or _WHY.search(said):
        return ANOTHER
    if _SEVERAL.search(said):
        return OPTIONS
    return ANSWER if ends_line or presents(head) else ANOTHER


def _is_greeting(head: str, rest: str, request: Request) -> bool:
    """Tell whether the sentences before the answer, on its own line, are no part of it."""
    said = own_words(head)
    last = re.split(r"[.!…] ", head.strip())[-1]
    if presents(last) and HUMOUR.search(own_words(last)) and not EXPLAINING.search(said):
        return True
    if not is_small_talk(head):
        return False
    if presents(head) or unwrapped(rest) != rest or (PRAISE.search(said) and HUMOUR.search(said)):
        return True
    # "Sure!" may be the start of a punchline, but it answers no riddle.
    if request.kind is Kind.TRANSLATION:
        cannot_belong = not _SENTENCE_END.search(request.prompt)
    else:
        cannot_belong = request.is_whole or bool(_RIDDLE.match(spoken(request.prompt)))
    is_courtesy = ASSENT.match(said) or (PRAISE.search(said) and OFFERING.search(said))
    return bool(cannot_belong and is_courtesy and "!" in head)


def starts_with(text: str, opening: str) -> bool:
    given = words(opening)
    return bool(given) and words(text[: 2 * len(opening) + 10])[: len(given)] == given


def _after_prompt(text: str, prompt: str) -> str | None:
    """Give what follows the prompt in a line that restates it."""
    if not starts_with(text, prompt):
        return None
    restated = r"\W+".join(re.findall(r"\w+", prompt))
    bare = unwrapped(text)
    found = re.match(rf"\W*{restated}{_PROMPT_END}", bare, re.IGNORECASE)
    if not found:
        return None
    return bare[found.end() :] if words(bare[found.end() :]) else ""
