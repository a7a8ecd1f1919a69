"""Jokes from the web: removing what is not the joke, and dividing them with care.

This is for users' files and for curation. The named corpora keep their texts and `split_joke`'s
division, on which their splits, stored runs and the scorers' training depend.
"""

import html
import re
from html.entities import html5

from witbench.harness.data.jokes import MIN_SETUP_WORDS, possible_splits
from witbench.harness.text import one_line, words

_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|(\w+));")
_URL = r"https?://[^\s)]+"
_AFTER_SENTENCE = r"(?:(?<=[.?!…\"”)])\s+|\s*\n)"
_MARKUP = [
    (re.compile(r"\s*(?:<br\s*/?>|</p>\s*<p>)\s*(?=[\w<\"])", re.IGNORECASE), "\n"),
    (re.compile(r"<(p|b|i|em|strong)>([^<>]+)</\1>", re.IGNORECASE), r"\2"),
    (re.compile("\u200b"), ""),
    (re.compile(rf"\[([^\[\]]+)\]\({_URL}\)"), r"\1"),
    # Reddit's spoiler and quotation marks, then what HTML parsers make of "AT&T".
    (re.compile(r">!([^<>]+)!<"), r"\1"),
    (re.compile(r"(?m)(^|[.?!…] )> ?(?=[^\W\d_])"), r"\1"),
    (re.compile(r"\b([^\W\d_]{1,2}&[^\W\d_]{1,2});"), r"\1"),
    (
        re.compile(
            r" ?[(\[](?:oc|nsfw|long|repost|(?:x-?post|cross-?post)[^()\[\]]*)[)\]]", re.IGNORECASE
        ),
        "",
    ),
    (re.compile(rf"(?<=\S)\s+\(?{_URL}\)?$"), ""),
]
_EDIT = re.compile(
    r"(?<=\S)(?<!\bto)(?<!\ban)(?<!\bthe)(?<!\bmy)(?<!\bone)(?<!\bI)\s+[(\[*]*edit ?#?\d*\**:"
    rf"|{_AFTER_SENTENCE}[(\[*]*edit ?\d* [-–—] ",
    re.IGNORECASE,
)
_CREDIT = re.compile(rf"{_AFTER_SENTENCE}[(\[*]*(?:credits?|source|tl;?dr):", re.IGNORECASE)
_HASHTAG = re.compile(r"\\?#[^\W\d]\w*[.!]*")
_GOES_ON = re.compile(r"(?:[?:]|\b(?:an?|the|is|are|was|it's|so|my|to|of|and|says?|called))$", re.I)
_QUESTION = re.compile(r"(?:q\s?[:.)]|question\s?:)\s*", re.IGNORECASE)
_TITLED_QUESTION = re.compile(
    rf"(?:[^.?!:]{{1,50}}?\s(?=q\s?:))??{_QUESTION.pattern}", re.IGNORECASE
)
_ANSWER = re.compile(r"(?:a\s?:|answer\s?:|a\s?[.)](?=\s))\s*", re.IGNORECASE)
_LATER_ANSWER = re.compile(rf"(?:\s+|(?<=\?)){_ANSWER.pattern}", re.IGNORECASE)
_SECOND_SPEAKER = re.compile(r"\s[bq]\s?[:.)]\s*\w", re.IGNORECASE)

_UNBREAKABLE = re.compile(
    r"""(?:https?://|www\.)\S*[\w/]
    | (?<!\w)"[^"]*" | “[^“”]*” | «[^«»]*» | (?<!\w)['‘]\w[^\n]{0,300}?[.?!,]['’](?!\w)
    | \([^()]*\) | \[[^\[\]]*\]
    | \b(?:Prof|Jr|Sr|Mt|Sgt|Capt|Lt|Rev|e\.g|i\.e)\.\s\w
    | \b[Nn]o\.\s\d | (?:\b[A-Z]\.\s){2,}\w""",
    re.VERBOSE,
)
_ASIDE = re.compile(r"\*?\([^()]*\)\*?\.?")
_ALL_QUOTED = re.compile(r'"([^"]+)"|“([^“”]+)”')


def cleaned(text: str) -> str:
    """Remove entities, markup, "Q:" and "A:", notes, and a closing link or hashtags."""
    previous = None
    # Entities are often escaped twice, and one kind of residue can hide another.
    while text != previous:
        previous, text = text, _ENTITY.sub(_character, text)
        for pattern, replacement in _MARKUP:
            text = pattern.sub(replacement, text)
        text = _without_labels(_without_hashtags(_without_notes(text.strip()))).strip()
    return text


def cleaned_parts(setup: str, punchline: str) -> tuple[str, str]:
    """Clean a set-up and a punchline that the file gives apart."""
    has_question_label = _QUESTION.match(setup)
    setup, punchline = cleaned(setup), cleaned(punchline)
    label = _ANSWER.match(punchline)
    if label and (has_question_label or ":" in label[0]) and not _SECOND_SPEAKER.search(punchline):
        punchline = punchline[label.end() :]
    return one_line(setup), one_line(punchline)


def split_with_care(text: str) -> tuple[str, str] | None:
    """Split as `split_joke` does, but never inside a link, a quotation or brackets.

    The break between a joke's two lines comes first, unless it is in the middle of a sentence.
    """
    if quoted := _ALL_QUOTED.fullmatch(text):
        text = quoted[1] or quoted[2]
    lines = [one_line(line) for line in text.splitlines() if line.strip()]
    text = " ".join(lines)
    splits = list(possible_splits(text))
    if len(lines) == 2 and len(words(lines[0])) >= MIN_SETUP_WORDS and words(lines[1]):
        is_meant = not lines[0][-1].isalnum() or lines[1][0].isupper()
        splits.insert(0 if is_meant else len(splits), (lines[0], lines[1]))
    spans = [found.span() for found in _UNBREAKABLE.finditer(text)]
    ends = (end for setup, _ in splits if (end := _outside(spans, text, len(setup))))
    sound = [(text[:end], text[end:].strip()) for end in ends if words(text[end:])]
    if sound[1:] and _ASIDE.fullmatch(sound[0][1]) and _are_sentences(sound[0][0], sound[1][0]):
        return sound[1]
    return next(iter(sound), None)


def _outside(spans: list[tuple[int, int]], text: str, at: int) -> int | None:
    """Move a break past a closing mark that a space has set apart, or reject one that is inside."""
    end = next((end for start, end in spans if start < at < end), at)
    return None if words(text[at:end]) else end


def _are_sentences(before_aside: str, earlier: str) -> bool:
    """A remark in brackets is the punchline, unless a set-up and a punchline come before it."""
    return not before_aside.endswith("?") and earlier.endswith(tuple(".?!…"))


def _character(entity: re.Match[str]) -> str:
    """`html.unescape` alone would also find `&not` in `&notes;`."""
    return html.unescape(entity[0]) if not entity[1] or f"{entity[1]};" in html5 else entity[0]


def _without_notes(text: str) -> str:
    if note := _EDIT.search(text):
        return text[: note.start()]
    # "Source: my dog" can be the punchline.
    if (note := _CREDIT.search(text)) and split_with_care(text[: note.start()]):
        return text[: note.start()]
    return text


def _without_hashtags(text: str) -> str:
    """Keep a hashtag that answers a question, or without which the sentence is unfinished."""
    rest = text
    while len(parts := rest.rsplit(None, 1)) == 2 and _HASHTAG.fullmatch(parts[1]):
        if _GOES_ON.search(parts[0]):
            break
        rest = parts[0]
    return rest


def _without_labels(text: str) -> str:
    """Put a line break in place of "A:". A dialogue keeps its speakers, and a quiz its options."""
    # A title before "Q:" goes with it.
    label = (_TITLED_QUESTION if _LATER_ANSWER.search(text) else _QUESTION).match(text)
    rest = text[label.end() :] if label else text
    answers = list(_LATER_ANSWER.finditer(rest))
    if len(answers) != 1 or _SECOND_SPEAKER.search(rest):
        return rest if not answers else text
    question, answer = rest[: answers[0].start()], rest[answers[0].end() :]
    is_label = label or (question.endswith("?") and ":" in answers[0][0])
    return f"{question}\n{answer}" if is_label else text
