"""The outputs on the page of a wordplay board, in Chromium and in Firefox."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from witbench.harness.boards.leaderboard import build_board
from witbench.harness.boards.output_verdicts import Verdicts
from witbench.harness.boards.page import as_html
from witbench.harness.measures import SCORERS, ScorerDefinition, check, known_measures
from witbench.harness.runs.logs import Scored, read_run

ITEMS = 12
LOOP = "ha\n" * 700


@pytest.fixture(scope="module")
def made_once():
    return []


@pytest.fixture
def runs(made_once, translate, write_csv):
    """A system with BLEU 100, and one that loops, fails to answer and then gives English."""
    if not made_once:
        options = {"scorers": "bleu,chrf,exact_match,pun_location,untranslated,copying"}
        reference = translate("control/reference", options=options, limit=ITEMS)
        items = [answer.item for answer in read_run(Path(reference.location)).answers]
        texts = {
            "perfect": [item.references[0] for item in items],
            "lazy": [LOOP, "", *(item.plain for item in items[2:])],
        }
        for name, own in texts.items():
            rows = [{"id": item.id, "output": text} for item, text in zip(items, own, strict=True)]
            given = {"model_args": {"file": write_csv(rows)}, "options": options, "limit": ITEMS}
            made_once.append(read_run(Path(translate(f"replay/{name}", **given).location)))
    return made_once


@pytest.fixture
def published(runs, home):
    """The board, and then the same with ever more figures in its ranking."""
    board = build_board(runs)
    others = [column.name for column in board.columns[:0:-1]]
    wider = [replace(board, beside=others[:count]) for count in (2, 3, 5)]
    page = as_html("puns", [(each, runs) for each in (board, *wider)], True)
    (home / "board.html").write_text(page, encoding="utf-8")
    (home / "other.html").write_text("Elsewhere")
    return home / "board.html"


@pytest.fixture(params=["chromium", "firefox"])
def page(request, published):
    if request.param == "firefox":
        return request.getfixturevalue("firefox")
    return request.getfixturevalue("browser").new_page()


def texts(page, selector):
    return first(page, ".board", f"[...it.querySelectorAll('{selector}')].map((e) => e.innerText)")


def first(page, selector, expression):
    """Wait for a frame to be drawn, and evaluate an expression in which `it` is the element."""
    drawn = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
    found = f"document.querySelector('{selector}')"
    return page.evaluate(f"{drawn}.then(() => ((it) => {expression})({found}))")


def choose(page, name, value):
    changed = "it.dispatchEvent(new Event('input', {bubbles: true}))"
    first(page, f"[name={name}]", f"(it.value = {json.dumps(value)}, {changed})")


def test_a_newcomer_reads_filters_pages_and_comes_back(page, published):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(published.as_uri())
    assert texts(page, ".headline")[0].startswith("replay/perfect is best by bleu")
    assert texts(page, ".samples dt")[:3] == ["reference", "replay/perfect", "replay/lazy"]
    assert first(page, ".samples dl", "new Set([...it.children].map((e) => e.offsetTop)).size") == 1

    assert "cut the text after 600 of its 2,099 characters" in texts(page, ".items article")[0]
    assert first(page, ".items article", "it.offsetHeight") < 400
    first(page, ".items .unfold:not([hidden])", "it.click()")
    assert first(page, ".items article", "it.offsetHeight") > 4000

    choose(page, "verdict", "true")
    assert set(texts(page, ".items .output dt")) == {"replay/perfect"}
    assert texts(page, "output") == [f"Items 1–5 of {ITEMS}"] * 2
    assert "bleu 100.0 · has the pun word" in texts(page, ".items .output")[0]
    choose(page, "verdict", "no answer (the reply was empty)")
    assert len(texts(page, ".items .output")) == 1
    choose(page, "verdict", "false")
    choose(page, "search", "Untranslated")
    first(page, ".below button:last-child", "it.click()")
    assert texts(page, "output")[0] == f"Items 6–10 of {ITEMS - 2}"
    assert 0 <= first(page, ".pager", "it.getBoundingClientRect().top") < 800

    before = texts(page, ".items")
    page.goto(published.with_name("other.html").as_uri())
    page.go_back()
    assert first(page, "[name=search]", "it.value") == "Untranslated"
    assert texts(page, ".items") == before

    for width in (1280, 1100, 1000, 900, 360):
        page.set_viewport_size({"width": width, "height": 800})
        frames = "[it, ...it.querySelectorAll('.fitted')]"
        assert first(page, "html", f"{frames}.map((e) => e.scrollWidth - e.clientWidth)") == [0] * 5


def test_verdicts_add_up_to_the_boards_figures(runs):
    for run, row in zip(runs, build_board(runs).rows, strict=True):
        verdicts = Verdicts(run)
        reasons = [reason for place in verdicts.places for reason in verdicts.of(place).reasons]
        share = 100 * reasons.count("left untranslated") / ITEMS
        assert share == pytest.approx(row.figures["untranslated"].value)


def test_a_check_without_words_of_its_own_gives_its_meaning(runs, monkeypatch):
    assert all(each.reason for each in known_measures().values() if each.is_check)
    rhymes = check("rhymes", "the share of outputs that rhyme")
    monkeypatch.setitem(SCORERS, "rhymes", ScorerDefinition(print, [rhymes]))
    facts = [{"rhymes": n > 0} for n in range(ITEMS)]
    verdicts = Verdicts(replace(runs[0], scores={"rhymes": Scored("rhymes:1", facts)}))
    assert verdicts.of(0).reasons == ["counts against rhymes, the share of outputs that rhyme"]
    assert verdicts.of(1).passes
