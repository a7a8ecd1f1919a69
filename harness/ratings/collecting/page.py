"""The rating page's HTML: its controls and questions. The texts to rate arrive one by one."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jinja2

from witbench.harness.hashing import digest
from witbench.harness.items import Kind
from witbench.harness.ratings.collecting.terms import ABOUT_RATERS
from witbench.harness.ratings.collecting.wording import translated, words_of
from witbench.harness.ratings.scales import Scale
from witbench.harness.ratings.studies import Study, Terms

ASSETS = Path(__file__).with_name("assets")
MAX_BUTTONS = 11
"""A scale with more steps is typed."""


class Button(NamedTuple):
    value: float
    face: str
    caption: str
    key: str


def stamp_of(study: Study, terms: Terms) -> str:
    """Identify what a page shows. Another study, or other terms, may later have its address."""
    return digest(study.name, study.invite, terms.model_dump())


def render_page(study: Study, terms: Terms) -> str:
    words, scale = words_of(terms), study.scale
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters["translated"] = partial(translated, words=words)
    return templates.get_template("index.html").render(
        study=study,
        words=words,
        about={name: ABOUT_RATERS[name] for name in terms.ask},
        buttons=_buttons(scale, words) if len(scale.steps) <= MAX_BUTTONS else [],
        is_opening=study.answer_kind is Kind.CONTINUATION,
        context_language="" if study.answer_kind is Kind.TRANSLATION else study.language,
        settings={
            "stamp": stamp_of(study, terms),
            # Raters who joined under 0.3.0 have their secret under this key too.
            "secretKey": digest(list(study.units)),
            "total": study.quota,
            "words": {name: text for name, text in words.items() if name != "consent"},
        },
    )


def _buttons(scale: Scale, words: Mapping[str, str]) -> list[Button]:
    if scale.worded:
        return [
            Button(step, translated(label, words), "", words.get(f"{label}_key", label).lower())
            for step, label in scale.labels.items()
        ]
    return [
        Button(step, str(step), translated(scale.labels.get(step, ""), words), str(step))
        for step in scale.steps
    ]
