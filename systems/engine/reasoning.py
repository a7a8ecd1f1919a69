"""Telling a model's reasoning from its answer."""

import re

# Each opening mark has its closing one. A space stands between two tokens.
_MARKS = {
    **{
        f"<{name}>": f"</{name}>"
        for name in ("think", "thinking", "thought", "reasoning", "seed:think")
    },
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel> thought": "<channel|>",
    "<|channel|> analysis": "<|channel|> final <|message|>",
}

MARK_TOKENS = frozenset(" ".join([*_MARKS, *_MARKS.values()]).split())
"""Where these are special tokens, decoding must keep them for `split_reasoning` to see."""

_OPENING, _CLOSING = (
    "|".join(r"\s*".join(map(re.escape, mark.split())) for mark in marks)
    for marks in (_MARKS, _MARKS.values())
)
_ANY_MARK = re.compile(f"{_OPENING}|{_CLOSING}")
_REASONING = re.compile(
    rf"(?:{_OPENING})(.*?)(?:{_CLOSING}|\Z)|\A((?:(?!{_OPENING}).)*?)(?:{_CLOSING})", re.DOTALL
)


def closing_mark(prompt: str) -> str | None:
    """Give the mark that ends the reasoning, if the prompt ends by opening it."""
    end = "".join(prompt.split())
    for opening, closing in _MARKS.items():
        if end.endswith(opening.replace(" ", "")):
            return closing.replace(" ", "")
    return None


def split_reasoning(text: str, *, opened: bool) -> tuple[str, str]:
    """Give the reasoning and the answer. Reasoning that is never closed leaves no answer.

    `opened` says that the prompt has written the opening mark.
    """
    if opened:
        text = f"<think>{text}"
    elif not _ANY_MARK.search(text):
        return "", text
    reasoning = "\n".join("".join(groups).strip() for groups in _REASONING.findall(text))
    return reasoning, _REASONING.sub("", text).lstrip()
