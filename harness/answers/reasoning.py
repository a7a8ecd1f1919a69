"""Removes a model's reasoning from its output."""

import re

_TAG = r"(?:seed:)?(?:think(?:ing)?|thoughts?|reasoning|reflection|scratchpad|analysis)"
_OPENS = (
    rf"<{_TAG}>|\[THINK\]|◁think▷|<\|begin_of_thought\|>|<\|START_THINKING\|>"
    r"|<\|channel\|?>\s?(?:analysis|thought)|\AHere is my thought process:"
    # This is how gpt-oss begins when a server drops its special tokens.
    r"|\A(?-i:analysis(?=[A-Z]))"
)
_CLOSES = (
    rf"</{_TAG}>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>|<\|END_THINKING\|>"
    r"|<\|channel\|>\s?final\s?<\|message\|>|<channel\|>|\nHere is my response:|assistantfinal"
)
_MARK = re.compile(rf"(?P<opens>{_OPENS})|{_CLOSES}", re.IGNORECASE)


def without_reasoning(output: str) -> str:
    """Give what stands outside the reasoning. Reasoning that never ends leaves nothing after it."""
    kept, inside, position = list[str](), False, 0
    for mark in _MARK.finditer(output := output.strip()):
        if mark["opens"] and not inside:
            kept.append(output[position : mark.start()])
        elif not inside:
            # Some chat templates write the opening tag themselves, so that it is not output.
            kept.clear()
        inside, position = bool(mark["opens"]), mark.end()
    return "".join(kept if inside else [*kept, output[position:]]).strip()
