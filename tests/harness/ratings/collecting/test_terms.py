"""`ratings serve` on a stored study: its terms and its language."""

import json

import pytest
from fastapi.testclient import TestClient

from witbench.harness.benchmarks import TASKS
from witbench.harness.inspect_glue import load_plugins
from witbench.harness.items import Kind
from witbench.harness.ratings.collecting import server, terms
from witbench.harness.ratings.collecting.wording import LANGUAGES, read_words, shipped_words
from witbench.harness.ratings.scales import SCALES
from witbench.harness.ratings.store import study_named

OLD_CONSENT = "Согласие на участие в опросе о шутках."


@pytest.fixture
def visit(stored_by_0_3_0, witbench, monkeypatch):
    """Serves the study, and gives the link, the owner's messages and what a visitor gets."""

    def serve(*options):
        seen = {}

        def look(app, _):
            client = TestClient(app, base_url="http://127.0.0.1")
            invite = {"X-Invite": study_named("old").invite}
            seen["html"] = client.get("/").text
            seen["consent"] = client.get("/api/study", headers=invite).json()["consent"]
            seen["is_open"] = client.get("/api/study").is_success

        monkeypatch.setattr(server, "run", look)
        port = [] if study_named("old").terms else ["--port", 0]
        status, out, err = witbench("ratings", "serve", "--study", "old", *port, *options)
        assert status == 0, err
        return seen | {"link": out.strip(), "told": err}

    return serve


def test_a_study_of_0_3_0_reports_the_same_before_and_after_it_is_served(visit, report, ratings):
    before = report()
    assert (before["ratings"], before["skipped"], len(before["offensive"])) == (13, 1, 1)
    assert [before["systems"][f"replay/{n}"]["mean"] for n in ("witty", "plain")] == [4, 1]
    raters = json.loads(ratings("status", "--json"))["raters"]
    assert [(rater["rated"], rater["finished"]) for rater in raters] == [(10, True), (3, False)]

    seen = visit("--invite")
    assert seen["consent"] == OLD_CONSENT
    assert "Ваш возраст" in seen["html"]
    assert seen["link"].endswith("#eSZQU36cl4_zDXeIVfsMQg")
    assert "0.3.0 kept no terms" in seen["told"]
    assert report() == before


def test_a_study_keeps_its_terms_until_others_are_given(visit, home):
    (home / "consent.txt").write_text("Our own terms.")
    options = ["--invite", "--ask", "gender", "--per-rater", 7, "--language", "fr"]
    first = visit(*options, "--consent", home / "consent.txt")
    assert (first["consent"], first["is_open"]) == ("Our own terms.", False)
    assert all(words in first["html"] for words in ("Votre genre", "Vous en avez 7"))
    assert "2 of the raters agreed to another consent text" in first["told"]
    (home / "consent.txt").unlink()
    assert visit() | {"told": ""} == first | {"told": ""}

    changed = visit("--no-invite", "--ask", "none")
    assert (changed["consent"], changed["is_open"]) == ("Our own terms.", True)
    assert "<select" not in changed["html"]
    assert "Vous en avez 7" in changed["html"]


def test_a_wider_address_turns_the_invite_on_for_good(visit, refusal, monkeypatch):
    assert "#" not in visit()["link"]
    with monkeypatch.context() as wider:
        wider.setattr(terms, "is_loopback", lambda _: False)
        link = visit()["link"]
        assert "needs its invite" in refusal("serve", "--study", "old", "--no-invite")
    assert link.endswith(f"#{study_named('old').invite}")
    assert visit()["link"] == link


def test_the_owner_can_supply_a_language(visit, home):
    words = 'language = "de"\r\nagree = "<b>Los</b>"\r\nhow_funny = "Lustig?"'
    (home / "de.toml").write_bytes(words.encode("utf-8-sig"))
    assert "lacks title, consent" in visit("--language", home / "de.toml")["told"]
    (home / "de.toml").unlink()
    html = visit()["html"]
    assert all(each in html for each in ('<html lang="de">', "&lt;b&gt;Los", "<legend>Lustig?"))
    assert "<b>Los" not in html


@pytest.mark.parametrize(
    ("option", "content", "complaint"),
    [
        ("--language", None, "translate a copy of"),
        ("--language", "agree: Los", "is not TOML"),
        ("--language", 'agre = "Los"', "has no 'agre'"),
        ("--language", "agree = 1", "has no text"),
        ("--language", 'count = "{fertig} von {total}"', "takes {done} {total}"),
        ("--language", 'yes_key = "s"', "a letter of its own"),
        ("--consent", " \n", "given"),
        ("--ask", None, "age, gender, language"),
    ],
)
def test_bad_terms_change_nothing(stored_by_0_3_0, refusal, home, option, content, complaint):
    if content:
        (home / "given").write_text(content)
    assert complaint in refusal("serve", "--study", "old", "--port", 0, option, home / "given")
    assert study_named("old").terms is None


@pytest.mark.parametrize("language", ["en", "es", "fr", "ru"])
def test_each_shipped_language_is_whole(language):
    assert read_words(LANGUAGES[language], "en").keys() == shipped_words("en").keys()


def test_all_that_scales_and_tasks_say_to_raters_can_be_translated():
    load_plugins()
    said = {text for s in SCALES.values() for text in (*s.labels.values(), *s.questions.values())}
    for task in (task for task in TASKS.values() if task.item_for):
        said |= {task.rater_question, task.grader_question}
        said |= set() if task.kind is Kind.CONTINUATION else {task.prompt_name}
    assert said - {"A", "B", None} <= set(shipped_words("en").values())
