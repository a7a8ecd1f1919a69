import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from witbench.harness.boards import page_outputs
from witbench.harness.boards.leaderboard import build_board
from witbench.harness.boards.page import as_html
from witbench.harness.boards.rendering import markdown_blocks
from witbench.harness.runs.logs import read_run
from witbench.harness.tables.writing import as_markdown

HOSTILE = '</script><img src=x onerror="document.title=1"> & <b>ha</b>'
ITEMS = 20


@pytest.fixture
def replay(evaluate, write_csv, starter_rows):
    """Runs a system that answers the first items of the starter set with `answer(n, row)`."""

    def run(label, answer, scorers="success", data="starter"):
        rows = [{"id": r["id"], "output": answer(n, r)} for n, r in enumerate(starter_rows[:ITEMS])]
        file, options = write_csv(rows, "run.csv"), {"data": data, "scorers": scorers}
        return evaluate(f"replay/{label}", model_args={"file": file}, options=options, limit=ITEMS)

    return run


@pytest.fixture
def published(replay, evaluate, witbench, home):
    replay("good", lambda n, row: row["punchline"])
    replay("near", lambda n, row: row["punchline"] if n else "")
    replay("<i>bad", lambda n, row: HOSTILE)
    evaluate("control/echo", options={"data": "starter", "scorers": "success"}, limit=ITEMS)
    assert witbench("leaderboard", "--no-controls")[0] == 0
    return home / "results" / "leaderboard.html"


def test_the_page_works_in_a_browser(published, browser, starter_rows):
    page, trouble, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(published.as_uri())

    table = page.get_by_role("table", name="ranking")
    systems = table.locator("tbody .system b")
    assert systems.all_inner_texts()[:2] == ["replay/good", "replay/near"]
    ranks = [cell.split()[0] for cell in table.locator("td.rank").all_inner_texts()]
    assert sorted(ranks) == ["1=", "1=", "3", "control"]

    (board,) = json.loads(published.with_suffix(".json").read_text())["boards"]
    best = board["rows"][0]["figures"]["wit"]
    axis = table.locator(".plot").first.bounding_box()
    dot = table.locator("circle").first.bounding_box()
    drawn = 100 * (dot["x"] + dot["width"] / 2 - axis["x"]) / axis["width"]
    assert drawn == pytest.approx(best["value"], abs=0.5)
    assert table.locator(".interval").first.get_attribute("x1") == f"{best['low']:.1f}%"

    table.get_by_role("button", name="no answer").click()
    assert systems.last.inner_text() == "replay/near"
    for _ in range(2):
        table.get_by_role("button", name="rank").press("Enter")
        assert systems.last.inner_text() == "control/echo"
    assert systems.first.inner_text() == "replay/<i>bad"

    cards = page.locator(".items article")
    assert starter_rows[0]["setup"] in cards.first.inner_text()
    assert "Fails: no answer (the reply was empty)" in cards.first.inner_text()
    assert HOSTILE in cards.first.inner_text()
    assert "repeats an earlier output" in cards.last.inner_text()
    page.get_by_role("button", name="Next").first.click()
    assert starter_rows[5]["setup"] in cards.first.inner_text()
    cards_found = page.locator("output").first
    page.get_by_label("Verdict").select_option("Passes")
    page.locator("[name=system]").select_option(label="replay/good")
    assert cards_found.inner_text().endswith(f"of {best['value'] * ITEMS / 100:.0f}")
    page.get_by_label("Verdict").select_option("Any")
    page.get_by_label("Search").fill(starter_rows[7]["setup"].upper())
    assert cards.count() == 1

    assert "2.87" in page.locator("#reported").inner_text()
    assert "Mistral" not in page.locator(".board").inner_text()
    for summary in page.locator("summary").all():
        summary.click()
    definitions = " ".join(page.locator(".definitions").all_inner_texts())
    assert all(column["meaning"] in definitions for column in board["columns"])
    assert "paired tests" in definitions and "`" not in page.locator("main").inner_text()
    assert "the prompt given back" in table.inner_text()
    checks = page.get_by_role("table", name="success")
    checks.get_by_role("button", name="not_copied").click()
    assert checks.locator("tbody .system b").last.inner_text() == "control/echo"
    assert "lower is better" in page.get_by_role("table", name="wit").inner_text()
    assert page.locator("[data-best-first=ascending]", has_text="insults").count() == 1
    for width in (1280, 768, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert table.bounding_box()["width"] <= width
    assert not page.locator("img, i").count()
    assert (trouble, requests) == ([], [published.as_uri()])


def page_of(witbench, home, *options):
    assert witbench("leaderboard", "--no-controls", *options)[0] == 0
    return (home / "results" / "leaderboard.html").read_text()


def test_only_the_starter_sets_are_shown_unasked(replay, witbench, home, write_csv):
    rows = [{"id": "p001", "setup": "Why the secrecy?", "punchline": "Licence terms."}]
    replay("mine", lambda *_: "My own words", "none", data=write_csv(rows, "starter"))
    texts = ("Why the secrecy?", "Licence terms.", "My own words")
    assert "--outputs" in page_of(witbench, home)
    published = "".join(path.read_text("latin-1") for path in (home / "results").iterdir())
    assert not any(text in published for text in texts)
    page = page_of(witbench, home, "--outputs")
    assert all(text in page for text in texts)


def test_the_texts_are_bounded_and_can_be_left_out(replay, witbench, home, monkeypatch):
    replay("long", lambda n, _: f"w{n} " * 5000, "none")
    monkeypatch.setattr(page_outputs, "MAX_BYTES", 5000)
    page = page_of(witbench, home)
    texts = re.search(r'application/json">(.*?)</script>', page)[1]
    assert 4000 < len(texts.encode()) < 5100
    assert f"The first {len(json.loads(texts)['items'])} of {ITEMS} items" in page
    assert "w0 w0" not in page_of(witbench, home, "--no-outputs")


def test_a_copy_of_training_data_is_withheld(replay, witbench, home):
    from inspect_ai.log import read_eval_log, write_eval_log

    path = replay("parrot", lambda n, _: f"Learnt {n} by heart", "copying").location
    log = read_eval_log(path)
    log.samples[0].scores["copying"].metadata["copies_own_data"] = True
    write_eval_log(log, path)
    page = page_of(witbench, home)
    assert "Learnt 1 by heart" in page
    assert "Learnt 0 by heart" not in page


def test_a_row_that_beats_the_references_by_way_of_another_judge_says_so(replay, evaluate):
    options = {"data": "starter", "scorers": "diversity,copying"}
    logs = [evaluate("control/reference", options=options, limit=ITEMS)]
    logs += [replay("plain", lambda n, row: f"Word{n}", options["scorers"])]
    reference, plain = (read_run(Path(log.location)) for log in logs)
    # Any measure will do, if the system leads on it and was optimised against another.
    benchmark = plain.benchmark.model_copy(update={"ranking": "distinct_1"})
    for against, warned in ([], False), (["copying"], True):
        system = replace(plain.system, optimised_against=against)
        runs = [replace(plain, system=system, benchmark=benchmark), reference]
        board = build_board(runs)
        assert board.rows[0].rank == 1
        for text in as_markdown(markdown_blocks([board])), as_html("mine", [(board, runs)], False):
            lines = [line for line in text.splitlines() if "May be gaming distinct_1" in line]
            assert ["replay/plain" in line for line in lines] == [True] * warned


def test_ratings_rank_once_every_system_has_them(replay, witbench, write_csv, starter_rows, home):
    marks = {"dull": 1, "flat": 1, "keen": 4}

    def board_after_rating(*labels):
        rows = [
            {"text": f"{row['setup']} So {label}.", "rater": f"r{rater}", "system": label}
            | {"rating": marks[label] + (n + rater) % 2}
            for label in labels
            for n, row in enumerate(starter_rows[:ITEMS])
            for rater in range(6)
        ]
        assert witbench("ratings", "import", write_csv(rows, "marks.csv"), "--scale", "1-5")[0] == 0
        return json.loads(witbench("leaderboard", "--no-controls", "--json")[1])["boards"][0]

    for label in marks:
        replay(label, lambda *_, label=label: f"So {label}.", "none")
    board = board_after_rating("keen")
    assert (board["ranking"], board["beside"]) == ("wit", ["human 1-5"])
    board = board_after_rating("dull", "flat")
    assert board["ranking"] == "human 1-5"
    assert board["verdict"].startswith("replay/keen is best by people's ratings, with 4.50")
    assert [
        (r["system"], r["rank"], r["figures"]["human 1-5"]["value"]) for r in board["rows"]
    ] == [
        ("replay/keen", 1, 4.5),
        ("replay/dull", 2, 1.5),
        ("replay/flat", 2, 1.5),
    ]
    page = (home / "results" / "leaderboard.html").read_text()
    assert "120 ratings of 20 outputs by 6 raters" in page
    assert 'cx="87.5%"' in page
