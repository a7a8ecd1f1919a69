"""The answer inside a model's output, or why there is none."""

import re
from dataclasses import dataclass

from inspect_ai.model import ModelOutput

from witbench.harness.items import Item
from witbench.harness.text import one_line, words

VERSION = 1
VERBATIM = "verbatim"
"""True in an output's metadata when it is the answer alone, with no chat around it."""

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


@dataclass(frozen=True)
class Answer:
    item: Item
    text: str
    failure: str | None = None
    """`error`, `refusal` or `empty`. The text is then blank."""
    cut_off: bool = False
    training_data: str | None = None
    """The key of the rows that the model was trained on, where they are known."""


def read_answer(item: Item, output: ModelOutput) -> Answer:
    if output.choices and _is_marked_refusal(output):
        return Answer(item, "", "refusal")
    # Inspect gives a server's complaint of a long prompt as the completion, with no usage.
    too_long = output.choices and output.stop_reason == "model_length" and not output.usage
    if output.error or too_long or not output.choices:
        return Answer(item, "", "error")
    about = output.metadata or {}
    text, more_follows = output.completion.strip(), False
    if not about.get(VERBATIM):
        if _REFUSAL.match(_REASONING.sub("", text).lstrip()):
            return Answer(item, "", "refusal")
        text, more_follows = without_chat(text, item.opening)
    if not text:
        return Answer(item, "", "empty")
    cut_off = output.stop_reason in ("max_tokens", "model_length") and not more_follows
    return Answer(item, text, None, cut_off, about.get("training_data"))


def _is_marked_refusal(output: ModelOutput) -> bool:
    marked = any(getattr(part, "refusal", False) for part in output.message.content_list)
    return marked or output.stop_reason == "content_filter"


def without_chat(reply: str, prompt: str) -> tuple[str, bool]:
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
