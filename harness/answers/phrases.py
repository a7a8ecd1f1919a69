"""The stock phrases around an answer in Spanish and Chinese, which the classifier cannot read."""

import re

# A quoted headline may have a colon of its own.
_WORDS = r"""(?:"[^"\n]{0,300}"|«[^»\n]{0,300}»|“[^”\n]{0,300}”|[^\n:：.。!！?？"«“]){0,160}"""
_MARKS = r"[\s*#¡]*"


def _pattern(greeting: str, here_is: str, answer: str, farewell: str) -> re.Pattern[str]:
    """A greeting alone may be the answer, so it counts only before words that announce one."""
    greetings = rf"(?:(?:{greeting})[!.,！。，]{_MARKS}){{0,2}}"
    announcement = rf"(?:{here_is}){_WORDS}(?:{answer}){_WORDS}(?:[:：]|[.!。！](?=\**\s*\n))"
    opening = rf"\A{_MARKS}{greetings}(?:{announcement}|(?:{answer})\**[:：])(?:\*+(?=\s))?"
    return re.compile(rf"{opening}|\n\n[*¡ ]*(?:{farewell}).*\Z", re.IGNORECASE)


_TALK = {
    "es": _pattern(
        "claro(?: que s[ií])?|por supuesto|desde luego|con gusto|vale|de acuerdo",
        "aqu[ií] (?:tienes?|va|est[aá]|te (?:va|dejo))|ah[ií] (?:te )?va|[eé]ste es",
        r"\b(?:chiste|broma|remate|traducci[oó]n)\b",
        r"espero que (?:te|le) (?:guste|haya (?:gustado|hecho re[ií]r)|haga re[ií]r)\b",
    ),
    "zh": _pattern(
        "好的|好啊|好呀|当然可以|当然|没问题",
        "这是|这里[有是]|[以下][下面]是|我?来?[给为][你您]",
        "笑话|段子",
        "希望(?:[你您]会?喜欢|这个笑话)",
    ),
}


def without_stock_phrases(reply: str, language: str) -> str:
    """Drop a reply's opening that announces its answer, and a last paragraph of good wishes."""
    return _TALK[language].sub("", reply).strip() if language in _TALK else reply
