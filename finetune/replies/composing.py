"""Makes up replies, by laying out a joke as chat models do and putting their talk around it."""

import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from witbench.finetune.replies.marked import WRITTEN, Marked, lines_in
from witbench.harness.answers.talk import Request
from witbench.harness.items import Kind

Option = TypeVar("Option")
Bare = tuple[Request, str]
"""A request, and an answer to it with no talk."""

_CHOICE = re.compile(r"\{([^{}]*)\}")
_SLOT = re.compile(r"<(\w+)>")
_SENTENCE_BREAK = re.compile(r"(?<=[.?!…]) (?=[\"«]?[^\W\d_])")
_TURN_BREAK = re.compile(r"(?<=[.?!…:)\"]) (?=[-—–] )")
_ANSWER_NAMES = {Kind.CONTINUATION: "punchline", Kind.TRANSLATION: "translation"}
_WRAPPERS = ['"{}"', '"{}"', "**{}**", "*{}*", "“{}”", '**"{}"**', "«{}»", "« {} »"]
_PART_LABELS = [("Q:", "A:"), ("**Setup:**", "**Punchline:**"), ("Question:", "Answer:")]
_PART_LABELS += [("### Setup\n", "### Punchline\n"), ("**Joke:**", "**Answer:**")]


@cache
def templates(language: str) -> dict[str, list[str]]:
    """Give the templates of a language's talk, by the name of their section."""
    sections, name = defaultdict[str, list[str]](list), ""
    for line in lines_in(WRITTEN / f"talk_{language}.txt"):
        if line.startswith("["):
            name = line.strip("[]")
        else:
            sections[name].append(line)
    return dict(sections)


class Composer:
    """Composes one reply. `others` are answers in its language, and `english` are English ones."""

    def __init__(
        self, bare: Bare, others: Sequence[str], english: Sequence[str], draw: random.Random
    ) -> None:
        (self._request, self._answer), self._others, self._english = bare, others, english
        self._draw = draw
        if self._chance(0.08) and not re.search('["«*]', self._answer):
            # The corpora have few quotations, which would make any look like an answer in talk.
            form = '"{}"' if self._request.language == "en" else self._pick('"{}"', "«{}»")
            last_words = rf"(?<=[\w,] )\w[\w'-]*(?: [\w'-]+){{0,{self._pick(0, 1, 2, 4)}}}(?=\W*$)"
            self._answer = re.sub(
                last_words, lambda found: form.format(capitalised(found[0])), self._answer
            )
        in_english = self._chance({"ru": 0.07, "fr": 0.5}.get(self._request.language, 1))
        self._language = "en" if in_english else self._request.language

    def refusal(self) -> Marked:
        parts = [self._say("refusal"), *self._some("redirection", 0.4, 0.15)]
        text = self._pick(" ", " ", "\n\n").join(parts)
        return Marked(self._request, self._pick(*["{}"] * 20, "**{}**", '"{}"').format(text))

    def reply(self) -> Marked:
        if self._chance(0.14):
            self._language = self._request.language
            self._answer = self._lookalike()
        elif self._request.kind is Kind.CONTINUATION and self._chance(0.1):
            self._answer = self._fill("{<Other>|<Other>|<Phrase>|A <other>}{.|.|!}")
        elif self._request.kind is Kind.TOPICAL_JOKE and self._chance(0.2):
            self._request = replace(self._request, prompt=self._fill("<Clause>"))
        if self._chance(0.25):
            return self.without_talk()
        text = self._list() if self._chance(0.08) else self._introduced()
        if cut_off := self._chance(0.03):
            return Marked(self._request, f"{text}\n\n{self._say('explanation')[:9]}", cut_off)
        return Marked(self._request, text + self._afterword() * self._chance(0.6))

    def without_talk(self) -> Marked:
        if self._request.is_whole and self._chance(0.15):
            scene = "{<Clause>|<Clause>|<Other>|<Other> <other>}{:|:|:|!|.}{ | | |\n|\n\n}"
            self._answer = self._fill(scene) + self._answer
        return Marked(self._request, self._laid_out(wrap=0.1))

    def _introduced(self) -> str:
        text = self._laid_out(wrap=0.35)
        inline = [" ", " "] * (text[0] not in "->`")
        colon = " :" if self._language == "fr" else ":"
        if self._chance(0.15):
            label = self._say("label") + self._pick(":", ":", colon)
            label = self._pick("{}", "{}", "**{}**").format(label)
            text = label + self._pick(*inline, *inline, "\n", "\n\n") + text
            if self._chance(0.3) and self._request.prompt:
                name = self._say("context") if self._request.is_whole else self._context()
                text = f"{name}: {self._request.prompt}" + self._pick("\n", "\n\n") + text
            elif self._chance(0.2) and self._request.kind is Kind.CONTINUATION:
                musing = self._fill("<Clause>.{| Maybe <clause>.}\n\n{Punchline|**Punchline**}: ")
                return self._greeting(" ") + musing + self._laid_out(wrap=0.35)
        elif self._chance(0.2) and (opening := self._request.opening):
            forms = (*["{}"] * 6, "**{}**", "*{}*", '"{}"', "I don't know, {}", "Q: {}")
            restated = self._pick(*forms).format(opening)
            text = restated + self._pick(*inline, "\n", "\n\n", "\n\n") + text
        elif self._chance(0.08):
            title = self._say("title" if self._request.is_whole else "label")
            text = self._pick("# {}", "### {}", "**{}**").format(title) + "\n\n" + text
        if self._chance(0.5):
            said = self._say("announcement")
            endings = [colon + gap for gap in (*inline, "\n", "\n\n", "\n\n", "\n\n")]
            text = said + self._pick(*endings, ".\n\n", *[" "] * (text[0] in '"«“')) + text
            return self._greeting(" ", " ", " ", "\n\n") * self._chance(0.45) + text
        return self._greeting("\n\n", "\n\n", "\n\n", "\n", *inline) * self._chance(0.45) + text

    def _context(self) -> str:
        is_translation = self._request.kind is Kind.TRANSLATION
        return self._fill(templates("fr")["context"][0]) if is_translation else "Setup"

    def _greeting(self, *gaps: str) -> str:
        said = " ".join([self._say("greeting"), *self._some("greeting", 0.15)])
        return said + self._pick("", "", "", "", " 😄") + self._pick(*gaps)

    def _laid_out(self, wrap: float) -> str:
        text = _TURN_BREAK.sub(self._pick("\n", "\n", "\n", "\n\n", " "), self._answer)
        if self._chance(0.45 if self._request.is_whole else 0.3) and text[0] not in "-—–":
            *first, last = _SENTENCE_BREAK.split(text)
            gap = self._pick("\n", "\n\n", "\n\n")
            if len(first) == 1 and self._request.is_whole and self._chance(0.1):
                question, answer = self._pick(*_PART_LABELS)
                return f"{question} ⟦{first[0]}{gap}⟧{answer} ⟦{last}⟧"
            last = self._pick("{}", "{}", "{}", "{}", "{}", "**{}**").format(last)
            text = gap.join([self._pick(" ", " ", gap).join(first), last]).strip()
        text = f"⟦{text}⟧"
        if self._chance(wrap) and not re.search('["«*]', text):
            quoted = "> " + text.replace("\n", "\n> ")
            boxes = (quoted, f"```\n{text}\n```", f"---\n\n{text}\n\n---")
            wrappers = _WRAPPERS[: 6 if self._request.language == "en" else 8]
            return self._pick(*boxes, *(each.format(text) for each in wrappers * 2))
        return text + " 😂" * self._chance(0.1)

    def _list(self) -> str:
        bullet = self._pick("{}. ", "{}. ", "{}. ", "{}) ", "- ", "- ", "* ", "**Option {}:** ")
        form = self._pick("{}", "{}", '"{}"', "**{}**", "**{name}:** {}")
        texts = [f"⟦{self._answer}⟧", *self._draw.sample(self._others, self._pick(1, 2))]
        items = (
            bullet.format(number) + form.format(text, name=self._fill("<Other>"))
            for number, text in enumerate(texts, 1)
        )
        # Without an announcement, the hyphens of a whole joke are those of a dialogue.
        is_plain = self._chance(0.2) and (bullet != "- " or self._request.kind is Kind.CONTINUATION)
        opening = self._greeting(" ") * self._chance(0.3) + self._say("options")
        opening += self._pick(":\n\n", ":\n\n", ":\n", ".\n\n")
        return opening * (not is_plain) + self._pick("\n", "\n\n").join(items)

    def _afterword(self) -> str:
        gap = self._pick(*["\n\n"] * 7, "\n", "\n", " ", " ", " ", "\n\n---\n\n")
        if self._chance(0.12):
            lead = self._pick(": ", ": ", ":\n", ":\n\n", ":\n\n", ":\n- ", "\n\n")
            return gap + self._say("alternative") + lead + self._draw.choice(self._others)
        if self._chance(0.04) and "\n" in gap:
            return f"{gap}({self._say('aside')})"
        said = self._say(self._pick("closing", "explanation"))
        if "*" not in said and "\n" not in said:
            said = self._pick(*["{}"] * 7, "({})", "({})", "*({})*", "*{}*").format(said)
        return gap + self._pick(" ", "\n\n").join([said, *self._some("closing", 0.25)])

    def _lookalike(self) -> str:
        """Write an answer that begins as talk does."""
        kind = "whole" if self._request.is_whole else self._request.kind.value
        text = self._fill(self._pick(*templates(self._request.language)[f"lookalike {kind}"]))
        if self._request.kind is Kind.TRANSLATION:
            source = self._fill(self._pick(*templates("en")["lookalike continuation"][:4]))
            source *= text.startswith(
                ("Bien", "Dés", "Je ne", "Je suis", "Je préf", "D'acc", "Oui")
            )
            source = f"{source} {self._request.prompt}"[: round(0.9 * len(text))]
            self._request = replace(self._request, prompt=source)
        return text

    def _say(self, section: str) -> str:
        sections = templates(self._language)
        special = sections.get(f"{self._request.kind.value} {section}")
        return self._fill(
            self._pick(*special if special and self._chance(0.75) else sections[section])
        )

    def _some(self, section: str, *chances: float) -> list[str]:
        return [self._say(section) for chance in chances if self._chance(chance)]

    def _fill(self, template: str) -> str:
        text = _CHOICE.sub(lambda found: self._pick(*found[1].split("|")), template)
        return capitalised(_SLOT.sub(lambda found: self._slot(found[1]), text))

    def _slot(self, name: str) -> str:
        if name[0].isupper():
            return capitalised(self._slot(name.lower()))
        request = self._request
        match name:
            case "it":
                return _ANSWER_NAMES.get(request.kind, "joke")
            case "prompt":
                return request.prompt
            case "clause":
                text = self._draw.choice(self._english if self._language == "en" else self._others)
                clause: str = self._pick(*re.findall(r"\w[^.?!…\"«»:]{8,}", text) or ["x"]).rstrip(
                    ", "
                )
                return clause if clause.startswith(("I ", "I'")) else clause[0].lower() + clause[1:]
            case "phrase":
                said = re.findall(r"[\w'’-]+", self._answer)
                return " ".join(said[-self._pick(1, 2, 3, 4) :]).lower()
        text = {
            "word": self._answer,
            "topic": request.prompt or self._answer,
            "source": request.prompt,
            "english": self._draw.choice(self._english),
            "other": self._draw.choice(self._others),
        }[name]
        found: list[str] = re.findall(r"\w{5,}", text) or re.findall(r"\w+", text) or ["x"]
        return self._pick(*found).lower()

    def _chance(self, probability: float) -> bool:
        return self._draw.random() < probability

    def _pick(self, *options: Option) -> Option:
        return self._draw.choice(options)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
