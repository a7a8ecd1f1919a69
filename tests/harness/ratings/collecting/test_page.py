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
from witbench.harness.ratings.studies import Terms


@pytest.fixture
def client(logs):
    with opened() as store:

        def start(terms=None, host="127.0.0.1", **design):
            study = store.register(plan_study([], Design(**design)))
            study = store.set_terms(study, terms or Terms())
            app = server.make_app(Desk(store, study), study.terms)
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


def test_a_study_is_rated_blind_and_ranks_the_board(client, report, witbench):
    page = client(Terms(ask=["age"]))
    rater = join(page, age="25–34")
    replies = [page.get("/").text, page.get("/api/study").text]
    while item := page.get("/api/next", headers=rater).json()["item"]:
        value = 5 if "good" in item["text"] else 1 if "poor" in item["text"] else 3
        replies.append(rate(page, rater, value)[1].text)
    assert any("poor line" in reply for reply in replies)
    assert not any(word in "".join(replies) for word in ("zebra", "aardvark", "replay", "control/"))

    assert list(report()["about_raters"].values()) == [{"age": "25–34"}]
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
    page = client(Terms(per_rater=13))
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
    assert "<select" not in page.get("/").text
    assert page.post("/api/join", json={"consent": True, "secret": ""}).status_code == 422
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
    page = client(Terms(invite_only=True), host="lab.test")
    (study,) = stored_studies().values()
    assert study.invite not in page.get("/").text
    for token, status in [("", 403), ("wrong", 403), (study.invite, 200)]:
        headers = {"X-Invite": token}
        assert page.get("/api/study", headers=headers).status_code == status
        assert page.post("/api/join", headers=headers, json={"consent": True}).status_code == status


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


def test_status_says_who_did_what_and_when_it_is_enough(client, ratings, refusal):
    def status():
        return json.loads(ratings("status", "--json"))

    def rate_all(rater):
        while item := page.get("/api/next", headers=rater).json()["item"]:
            rate(page, rater, 5 if "good" in item["text"] else 1)

    assert "No study is under way" in refusal("status")
    page = client(study="s")
    assert "Rated: 0 of 26 texts" in ratings("status")
    first = join(page)
    for _ in range(10):
        item, _ = rate(page, first, 3)
    assert "10 ratings of 10 of the study's 26 texts." in ratings("report")
    page.post("/api/undo", headers=first, json={"code": item["code"]})
    skip = {"code": item["code"], "values": {}, "offensive": True}
    name = page.post("/api/answer", headers=first, json=skip).json()["rater"]
    found = status()
    counts = [found["raters"][0][key] for key in ("rated", "skipped", "flagged", "finished")]
    assert (counts, found["covered"], found["enough"]) == ([9, 1, 1, False], 9, False)
    assert "- 17 of the texts have no rating." in ratings("status", "--study", "s")

    for _ in range(3):
        rate_all(join(page))
    ratings("exclude", name, "--study", "s")
    found = status()
    assert [rater["excluded"] for rater in found["raters"]] == [True, False, False, False]
    assert (found["fewest"], found["most"], found["lacking"]) == (3, 3, [])
    assert "4 joined, 3 finished.\nRated: 26 of 26 texts" in ratings("status")
    assert "\nEnough" in ratings("status")


def test_ratings_that_leave_two_systems_level_are_not_enough(client, ratings):
    page = client(items=3, controls=0)
    for rater in [join(page) for _ in range(3)] * 6:
        rate(page, rater, 3)
    assert "Not enough yet:\n- replay/aardvark against replay/zebra: level." in ratings("status")
