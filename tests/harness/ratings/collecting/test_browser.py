"""The rating page, as raters use it. Its clock stands still until a test lets the rater read."""

import re
import threading

import pytest
import uvicorn
from playwright.sync_api import expect

from witbench.harness.ratings.collecting import server
from witbench.harness.ratings.collecting.desk import Desk
from witbench.harness.ratings.store import opened, study_named
from witbench.harness.ratings.studies import Terms

HTML = '<img src=x onerror="document.title=1"> <b>good</b> & <script>document.title=1</script>'

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site():
    """One loopback address, which serves whichever app was put there last."""
    apps = []

    async def latest(scope, receive, send):
        await apps[-1](scope, receive, send)

    running = uvicorn.Server(uvicorn.Config(latest, log_level="warning", lifespan="off"))
    with server.listen("127.0.0.1", 0) as listener:
        (thread := threading.Thread(target=running.run, args=([listener],))).start()
        yield server.link(listener, ""), apps
        running.should_exit = True
        thread.join()


@pytest.fixture
def host(site):
    """Serves a study, and gives its address."""
    address, apps = site
    with opened() as store:

        def start(study):
            apps.append(server.make_app(Desk(store, study), study.terms))
            return address

        yield start


@pytest.fixture(scope="module")
def phone(chromium):
    """One browser for the file. It holds the event loop, so no test here can run an evaluation."""
    with chromium() as browser:
        context = browser.new_context(viewport={"width": 360, "height": 640})
        context.clock.install(time=0)
        context.clock.pause_at(3600)
        yield context.new_page()


@pytest.fixture
def page(phone):
    """The same tab for all tests, since a new one is slow to open. Each study has new raters."""
    errors = []
    phone.on("pageerror", lambda error: errors.append(error))
    yield phone
    phone.goto("about:blank")
    assert not errors


def read(page, done):
    """Wait for the text after so many, take the time to read it, and give it."""
    expect(page.locator("#count")).to_have_text(re.compile(rf"^{done} "))
    page.clock.run_for(1000)
    return page.locator("#text").inner_text()


def begin(page, address):
    page.goto(address)
    page.locator("#agree").click()
    return read(page, 0)


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def lose_next_reply(page):
    page.evaluate("""() => {
        const real = fetch;
        window.fetch = (...request) => {
            window.fetch = real;
            return real(...request).then(() => Promise.reject(new TypeError("Lost")));
        };
    }""")


def values(store, study="s"):
    return [rating.value for rating in store.ratings(study)]


def test_a_study_is_rated_by_key_and_by_touch(page, host, make_study, report):
    page.goto(host(make_study([HTML, "Two.", "Three."], ask=["age"])))
    page.get_by_label("Your age").select_option("25–34")
    assert page.locator("#card").is_hidden()
    page.get_by_role("button", name="I agree").click()
    first = read(page, 0)
    press(page, "s")
    read(page, 1)
    press(page, "u")
    assert read(page, 0) == first
    for done in range(3):
        text = read(page, done)
        assert page.locator("#card p *").count() == 0
        if done == 1:
            page.reload()
            assert read(page, done) == text
        press(page, "o" * (text == HTML))
        page.locator("button[value='5']").click() if done else press(page, "2")
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    assert page.title() == "Rate some jokes"
    found = report()
    assert (found["systems"]["system"]["mean"], found["skipped"]) == (4, 0)
    assert found["offensive"] == [{"text": f"cats / {HTML}", "flags": 1}]
    assert list(found["about_raters"].values()) == [{"age": "25–34"}]


def test_a_russian_page_has_no_english_and_keeps_a_dialogue_in_lines(page, host, make_study, store):
    def latin_words():
        return set(re.findall(r"\b[A-Za-z]{2,}\b", page.locator("body").inner_text()))

    dialogue = "— Ты спишь?\n— Нет, моргаю."
    study = make_study([dialogue.replace("\n", " ")], "yes-no", language="ru", ask=["gender"])
    page.goto(host(study))
    page.get_by_label("Ваш пол").select_option(label="женский")
    assert latin_words() == set()
    page.get_by_role("button", name="Даю согласие").click()
    assert read(page, 0) == dialogue
    assert latin_words() == {"cats", "rater"}
    # The first letter of "нет" is on the key of an English "yes".
    page.dispatch_event("#card", "keydown", {"key": "н", "code": "KeyY"})
    expect(page.get_by_text("Спасибо")).to_be_visible()
    assert (values(store), store.raters("s")[0].about) == ([0], {"gender": "woman"})


def test_the_invite_works_after_the_bare_address_and_space_only_scrolls(
    page, host, make_study, store
):
    study = make_study(invite_only=True, consent="A long consent text.\n" * 100)
    page.goto(address := host(study))
    expect(page.get_by_role("alert")).to_contain_text("by invitation")
    page.evaluate("link => { location.href = link }", f"{address}#{study.invite}")
    expect(page.locator("#consent")).to_be_visible()
    press(page, "Enter Space")
    expect(page.get_by_role("heading", name="Rate some")).not_to_be_in_viewport()
    assert store.raters("s") == []


def test_a_retry_and_a_second_tab_are_the_same_rater_and_erase_nothing(
    page, host, make_study, store
):
    with page.context.new_page() as second:
        for tab in (second, page):
            tab.goto(host(make_study()))
            expect(tab.locator("#agree")).to_be_visible()
        lose_next_reply(page)
        page.locator("#agree").click()
        expect(page.get_by_role("alert")).to_contain_text("did not answer")
        page.locator("#agree").click()
        first = read(page, 0)
        second.locator("#agree").click()
        assert read(second, 0) == first
        press(page, "4")
        following = read(page, 1)
        second.locator("#skip").click()
        assert read(second, 1) == following
        expect(second.get_by_role("alert")).to_contain_text("first answer is kept")
    assert (values(store), len(store.raters("s"))) == ([4], 1)


def test_two_studies_at_one_address_keep_their_raters_apart(page, host, make_study, store):
    one, other = make_study(name="one"), make_study(name="other")
    begin(page, host(one))
    press(page, "4")
    read(page, 1)
    address = host(other)
    press(page, "5")
    expect(page.get_by_role("alert")).to_contain_text("Reload")
    begin(page, address)
    host(one)
    page.reload()
    read(page, 1)
    assert (values(store, "one"), values(store, "other")) == ([4], [])
    assert store.raters("one")[0].name != store.raters("other")[0].name


def test_a_second_press_rates_nothing_and_undo_keeps_the_flag(page, host, make_study, store):
    begin(page, host(make_study()))
    press(page, "o 3")
    expect(page.locator("#count")).to_have_text("1 of 3")
    press(page, "3")
    read(page, 1)
    press(page, "u")
    read(page, 0)
    assert (values(store), [visit.offensive for visit in store.visits("s")]) == ([], [True])
    expect(page.locator("#offensive")).to_have_attribute("aria-pressed", "true")
    press(page, "2")
    read(page, 1)
    assert (values(store), [visit.offensive for visit in store.visits("s")]) == ([2], [True])


@pytest.mark.parametrize(
    ("scale", "typed", "meant"),
    [
        ("0-10", ["1 0", "1 Enter", "0"], [10, 1, 0]),
        ("-3..3", ["- 2", "2"], [-2, 2]),
        ("0-100", ["7 0 0 Enter Backspace Enter", "5 Enter"], [70, 5]),
    ],
)
def test_a_typed_number_is_stored_whole(page, host, make_study, store, scale, typed, meant):
    begin(page, host(make_study(scale=scale)))
    for done, keys in enumerate(typed, start=1):
        press(page, keys)
        read(page, done)
    assert values(store) == meant


def test_thirteen_answers_outlast_a_miss_a_failed_save_a_reload_and_undo(
    page, host, make_study, store
):
    chosen = page.locator("#questions [aria-pressed=true]")
    begin(page, host(make_study(["A long joke. " * 99, "Another. " * 99], "joker")))
    page.locator("fieldset").last.get_by_role("button", name="yes").click()
    expect(page.get_by_role("alert")).to_have_text("Not answered yet: Is it a valid translation?")
    expect(page.locator("fieldset").first).to_be_in_viewport(ratio=0.9)
    press(page, "n " * 11 + "y u")
    page.locator("#save").click()
    expect(page.get_by_role("alert")).to_contain_text("Does its style differ")

    # A route can take effect too late for the next request, so the page's own fetch is held.
    page.evaluate("() => { window.fetch = () => new Promise((done) => (window.reply = done)); }")
    press(page, "n Enter")
    expect(page.get_by_role("status")).to_have_text("Saving…")
    page.evaluate("reply(new Response('', { status: 503 }))")
    expect(page.get_by_role("alert")).to_contain_text("could not be saved")
    assert chosen.count() == 13
    page.reload()
    read(page, 0)
    press(page, "Enter")
    read(page, 1)
    assert chosen.count() == 0
    press(page, "u")
    read(page, 0)
    assert (chosen.count(), values(store)) == (13, [])
    press(page, "Enter")
    read(page, 1)
    assert sorted(values(store)) == [0] * 12 + [1]


def test_a_long_joke_leaves_the_buttons_on_a_phone_screen(page, host, make_study):
    begin(page, host(make_study(["A long joke. " * 200 + "x" * 200])))
    for button in ("button[value='5']", "#skip"):
        expect(page.locator(button)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_rater_of_0_3_0_goes_on_where_they_stopped(stored_by_0_3_0, page, host, store, report):
    page.goto(host(store.set_terms(study_named("old"), Terms(language="ru"))))
    page.evaluate("held => Object.assign(localStorage, held)", stored_by_0_3_0)
    page.reload()
    read(page, 4)
    press(page, "3")
    read(page, 5)
    found = report()
    assert (found["ratings"], len(found["raters"])) == (14, 2)
