import json
import signal
import sqlite3
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest
from fastapi.testclient import TestClient

from witbench.harness.ratings.collecting import server
from witbench.harness.ratings.collecting.design import Design, plan_study
from witbench.harness.ratings.collecting.desk import Desk
from witbench.harness.ratings.store import Store, counted_ratings, opened, stored_studies


@pytest.fixture
def client(logs):
    with opened() as store:

        def start(admission=None, per_rater=None, host="127.0.0.1", **design):
            desk = Desk(store, store.register(plan_study([], Design(**design))), per_rater)
            app = server.make_app(desk, admission or server.Admission())
            return TestClient(app, base_url=f"http://{host}")

        yield start


def join(client, **about):
    reply = client.post("/api/join", json={"consent": True, "about": about})
    return {"Authorization": f"Bearer {reply.json()['secret']}"}


def rate(client, rater, value):
    item = client.get("/api/next", headers=rater).json()["item"]
    body = {"code": item["code"], "values": {"funniness": value}}
    return item, client.post("/api/answer", headers=rater, json=body)


def stored():
    (study,) = stored_studies().values()
    return counted_ratings(study)


def test_a_study_is_rated_in_chromium_and_ranks_the_board(
    logs, start_page, report, witbench, request
):
    _, link = start_page("--ask", "age")
    browser = request.getfixturevalue("browser")
    page = browser.new_page(viewport={"width": 360, "height": 640})
    replies, errors = [], []
    page.on("requestfinished", lambda sent: replies.append(sent.response().text()))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(link)
    page.get_by_label("Your age").select_option("25–34")
    assert page.locator("#card").is_hidden()
    page.get_by_role("button", name="I agree").click()

    def reaches(done):
        page.get_by_text(f"{done} of 26", exact=True).wait_for()
        return page.locator("#text").inner_text() if done < 26 else None

    first = reaches(0)
    page.keyboard.press("s")
    reaches(1)
    page.keyboard.press("u")
    assert reaches(0) == first
    seen = []
    for done in range(26):
        seen.append(text := reaches(done))
        assert page.locator("#card p *").count() == 0
        value = "5" if "good" in text else "1" if "poor" in text else "3"
        if "<script>" in text:
            page.keyboard.press("o")
        if done == 10:
            page.reload()
            assert reaches(done) == text
        if done % 5:
            page.keyboard.press(value)
        else:
            page.locator(f"#questions button[value='{value}']").click()
    reaches(26)
    assert page.get_by_role("heading", name="Thank you").is_visible()
    assert page.title() == "Rate some jokes"
    assert not errors
    assert any("poor line" in reply for reply in replies)
    assert not any(word in "".join(replies) for word in ("zebra", "aardvark", "replay", "control/"))

    found = report()
    (flagged,) = found["offensive"]
    assert flagged["text"].endswith(next(text for text in seen if "<script>" in text))
    assert list(found["about_raters"].values()) == [{"age": "25–34"}]
    status, out, err = witbench("leaderboard", "--no-controls", "--json")
    assert status == 0, err
    (board,) = json.loads(out)["boards"]
    ranks = [
        (r["rank"], r["system"], r["figures"][board["ranking"]]["value"]) for r in board["rows"]
    ]
    assert board["ranking"] == "human 1-5"
    assert ranks == [(1, "replay/zebra", 5), (2, "replay/aardvark", 1)]


def test_fifty_raters_at_once_and_a_kill_lose_no_acknowledged_rating(logs, start_page, client):
    process, link = start_page()
    acknowledged, everyone = [], threading.Barrier(50)

    def keep_rating(http, number):
        rater = join(http)
        state = http.get("/api/next", headers=rater).json()
        everyone.wait(timeout=60)
        with suppress(httpx.TransportError):
            while item := state["item"]:
                value = 1 + (number + state["done"]) % 5
                body = {"code": item["code"], "values": {"funniness": value}}
                state = http.post("/api/answer", headers=rater, json=body).raise_for_status().json()
                acknowledged.append((state["rater"], item["context"], item["text"], value))
                if len(acknowledged) >= 300:
                    process.send_signal(signal.SIGKILL)
        return rater

    with (
        httpx.Client(base_url=link, timeout=60, trust_env=False) as http,
        ThreadPoolExecutor(50) as pool,
    ):
        raters = list(pool.map(keep_rating, [http] * 50, range(50)))
    assert process.wait() == -signal.SIGKILL
    assert len(set(acknowledged)) >= 300
    assert set(acknowledged) <= {(r.rater, r.context, r.text, r.value) for r in stored()}
    again = client()
    assert sum(again.get("/api/next", headers=r).json()["done"] for r in raters) == len(stored())


def test_the_least_rated_come_first_and_each_rater_stops_at_the_quota(client):
    page = client(per_rater=13)
    raters = [join(page) for _ in range(2)]
    for rater in raters * 13:
        rate(page, rater, 3)
    assert set(Counter(rating.key for rating in stored()).values()) == {1}
    assert page.get("/api/next", headers=raters[0]).json()["item"] is None


def test_a_repeated_answer_or_undo_counts_once(client):
    page = client()
    rater = join(page)
    rate(page, rater, 2)
    item, _ = rate(page, rater, 4)
    body = {"code": item["code"], "values": {"funniness": 4}}
    page.post("/api/answer", headers=rater, json=body)
    assert [rating.value for rating in stored()] == [2, 4]
    for _ in range(2):
        assert page.post("/api/undo", headers=rater, json=body).json()["item"] == item
    assert [rating.value for rating in stored()] == [2]


def test_bad_requests_store_nothing(client):
    page = client()
    assert page.get("/api/study").json()["about"] == {}
    assert page.get("/api/next").status_code == 401
    assert page.post("/api/join", json={"consent": False}).status_code == 422
    for about, status in [({"age": "25–34"}, 400), ({"age": "x" * 9000}, 413)]:
        assert page.post("/api/join", json={"consent": True, "about": about}).status_code == status
    rater = join(page)
    assert [rate(page, rater, value)[1].status_code for value in (0, 6, 2.5)] == [400] * 3
    unknown = {"code": "w0", "values": {"funniness": 3}}
    assert page.post("/api/answer", headers=rater, json=unknown).status_code == 400
    assert stored() == []


def test_under_any_other_name_than_loopback_the_page_needs_an_invite(client):
    assert client(host="lab.test").get("/api/study").status_code == 403
    page = client(server.Admission(invite="token"), host="lab.test")
    for token, status in [("", 403), ("wrong", 403), ("token", 200)]:
        headers = {"X-Invite": token}
        assert page.get("/api/study", headers=headers).status_code == status
        assert page.post("/api/join", headers=headers, json={"consent": True}).status_code == status


def test_a_wider_address_turns_the_invite_on_and_the_link_lasts(logs, ratings, monkeypatch):
    monkeypatch.setattr(server, "run", lambda *_: None)
    assert "#" not in ratings("serve", "--port", 0, "--study", "s")
    monkeypatch.setattr(server, "is_loopback", lambda _: False)
    tokens = {ratings("serve", "--port", 0, "--study", "s").split("#")[1] for _ in range(2)}
    assert tokens == {f"{study.invite}\n" for study in stored_studies().values()}


def test_votes_follow_the_side_that_each_rater_saw(client, report):
    page = client(scale="pairwise", controls=0)
    rater = join(page)
    while item := page.get("/api/next", headers=rater).json()["item"]:
        rate(page, rater, float("good" in item["text"]))
    assert report()["systems"]["replay/zebra"]["mean"] == pytest.approx(8.5 / 9)


def test_an_answer_that_a_full_disk_refuses_can_be_given_again(client, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    rater = join(page := client())
    with monkeypatch.context() as patch:
        patch.setattr(Store, "add_visits", full)
        item, reply = rate(page, rater, 4)
    assert (reply.status_code, stored()) == (503, [])
    assert rate(page, rater, 4)[0] == item
    assert [rating.value for rating in stored()] == [4]
