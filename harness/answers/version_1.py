"""How witbench 0.3.0 read a reply. Do not improve it.

The ratings and figures that it stored are of these texts, so this is how they are matched to
today's answers.
"""

import re

from witbench.harness.text import one_line, words

# Some chat templates write the opening tag themselves, so that only the closing one is output.
_REASONING = re.compile(r"<think>.*?(?:</think>|$)|^(?:(?!<think>).)*?</think>", re.DOTALL)
_ANNOUNCEMENT = re.compile(
    r"^(?:(?:sure|certainly|of course|okay|ok|absolutely|bien sûr)\b[!,. ]*)?"
    r"(?:here(?:['’]s| is| are| you go)|voici|how about)\b[^\n:]{0,120}?"
    r"(?:\b(?:punch ?line|joke|translation|traduction|version|one|this)\b[^\n:]{0,120}:"
    r"|:[ \r]*\n)\s*"
    r"|^(?:(?:конечно|хорошо)[!,. ]*)?(?:вот|держи(?:те)?)\b[^\n:]{0,40}?"
    r"\b(?:шутка|анекдот|вариант)\b[^\n:]{0,120}:\s*"
    r"|^(?:sure|certainly|of course|absolutely|bien sûr|конечно)[!.]\s*\n\s*",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"^[#\s]*(?:\* )?(\**)(?:the |a )?(?:punch ?line|set-?up|joke|answer|[qa]"
    r"|(?:french )?translation|traduction|french|français|шутка|анекдот)"
    r"(?: is| could be| would be)?(?:\1\s?:|\s?:\1)\s*",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"(?:(?:i['’]m |i am )?sorry,? (?:but )?)?i(?: can['’]?t| cannot| won['’]t|['’]m unable to) "
    r"(?:(?:help|assist|comply) with (?:that|this)|fulfill? (?:that|this|your) request)"
    r"|(?:извините|к сожалению),? (?:но )?я не могу (?:с этим )?(?:помочь|выполнить|шутить)",
    re.IGNORECASE,
)
# A whole joke can set its question, or each line of its dialogue, as a paragraph.
_BREAK_INSIDE_A_JOKE = re.compile(r"(?<=[:?…])[ \r]*\n\s*|(?<=\S)[ \r]*\n\s*(?=[—–-]\s*\w)")
# French puts a space before `?` and `!`. Marks that touch the next word may belong to it.
_PROMPT_END = r"(?:(?:\s[?!])?[^\w\s]*\s+|[?!.…:,—]+)"
_WRAPPERS = [('"', '"'), ("“", "”"), ("«", "»"), ("**", "**"), ("*", "*")]


def read_as_before(reply: str, prompt: str) -> tuple[str, bool]:
    """Give the text that was scored, blank for a refusal, and whether other text followed it."""
    if _REFUSAL.match(_REASONING.sub("", reply).lstrip()):
        return "", False
    return _without_chat(reply, prompt)


def _without_chat(reply: str, prompt: str) -> tuple[str, bool]:
    """The first paragraph after any preamble and restated prompt, and whether others follow."""
    text = _LABEL.sub("", _ANNOUNCEMENT.sub("", _REASONING.sub("", reply).strip()))
    text = _LABEL.sub("", _after_prompt(_unwrap(text, prompt), prompt))
    if not prompt:
        text = _BREAK_INSIDE_A_JOKE.sub("\n", text)
    first, *rest = re.split(r"\n\s*\n", text.strip())
    return _unwrap(one_line(first), prompt), bool(rest)


def _after_prompt(text: str, prompt: str) -> str:
    """A reply that is nothing but the prompt stays, to be judged as an echo."""
    restated = r"\W+".join(re.findall(r"\w+", prompt))
    found = restated and re.match(rf"\W*{restated}{_PROMPT_END}", text, re.IGNORECASE)
    return text[found.end() :] if found and words(text[found.end() :]) else text


def _unwrap(text: str, prompt: str) -> str:
    """Quotes stay when the prompt is itself a quotation, or when they enclose only a part."""
    for opening, closing in _WRAPPERS:
        inner = text.removeprefix(opening).removesuffix(closing)
        wrapped = len(inner) == len(text) - len(opening + closing) and closing not in inner
        if wrapped and not (prompt.startswith(('"', "“", "«")) and prompt[-1] in '"”»'):
            return _unwrap(inner.strip(), prompt)
    return text
