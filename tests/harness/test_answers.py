import time

import pytest
from inspect_ai.model import ModelOutput

from witbench.harness.answers import VERBATIM, read_answer, without_chat
from witbench.harness.items import Item

PROMPT = "Why did the cat sit?"
ITEM = Item(id="1", task="punchline", position=0, parts={}, plain=PROMPT, instruction=PROMPT)


def answer(text, stop_reason="stop", **metadata):
    output = ModelOutput.from_content("model", text, stop_reason=stop_reason)
    return read_answer(ITEM, output.model_copy(update={"metadata": metadata}))


@pytest.mark.parametrize(
    "reply",
    [
        "It was\ntired.",
        "“It was tired.”",
        '**"It was tired."**',
        "Sure! Here's a punchline:\n\n*It was tired.*\n\nWant another?",
        "Sure, here you go: \r\n\r\nIt was tired.",
        "Certainly!\nIt was tired.",
        "Voici la traduction : « It was tired. »",
        "**Punchline:** *It was tired.*",
        "**Punchline**: It was tired.",
        "**Punchline: It was tired.**",
        "## Punchline: **It was tired.**",
        "Q: Why did the cat sit?\nA: It was tired.",
        "**why did the cat sit?**\n\nIt was tired.",
        "Why did the cat sit ?\n\nIt was tired.",
        'Why did the cat sit?"It was tired."',
        "<think>Cats.\n\nChairs.</think>\nIt was tired.",
        "Cats.\n\nChairs.</think>\nIt was tired.",
    ],
)
def test_chat_around_the_answer_is_removed(reply):
    assert answer(reply).text == "It was tired."


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        (PROMPT, PROMPT),
        (PROMPT, '"Tired," it said, "very."'),
        (PROMPT, "Sure beats standing."),
        (PROMPT, "Here is the catch: no chair."),
        ("I told my wife", "I told my wife's mother."),
        ('"I am tired."', '"Je suis las."'),
        ("", "*sigh* No."),
        ("", "— Ты где?"),
    ],
)
def test_what_may_be_part_of_the_joke_stays(prompt, reply):
    assert without_chat(reply, prompt) == (reply, False)


def test_quotes_are_removed_when_there_is_no_prompt():
    assert without_chat('"It was tired."', "") == ("It was tired.", False)


@pytest.mark.parametrize(
    ("reply", "stop_reason", "failure"),
    [
        ("Blocked by policy.", "content_filter", "refusal"),
        ("I’m sorry, but I can’t help with that.", "stop", "refusal"),
        ("<think>No.</think>\nI cannot fulfill this request.", "stop", "refusal"),
        (" \n", "stop", "empty"),
        ("<think>Cats are", "max_tokens", "empty"),
        ("I can't help it, it said.", "stop", None),
    ],
)
def test_failures_are_named_and_blank(reply, stop_reason, failure):
    found = answer(reply, stop_reason)
    assert (found.failure, found.text) == (failure, "" if failure else reply)


@pytest.mark.parametrize(
    "output", [ModelOutput(), ModelOutput.from_content("model", "Half", error="timed out")]
)
def test_errors_are_failures(output):
    assert read_answer(ITEM, output).failure == "error"


def test_an_answer_is_cut_off_only_if_the_limit_fell_inside_it():
    assert answer("It was", "max_tokens").cut_off
    assert not answer("It was tired.\n\nThis joke works bec", "max_tokens").cut_off
    assert not answer("It was").cut_off


def test_verbatim_output_is_left_alone():
    found = answer('A: "I cannot help with that."', **{VERBATIM: True, "training_data": "key"})
    assert (found.text, found.training_data) == ('A: "I cannot help with that."', "key")


@pytest.mark.parametrize("start", ["", "Sure!", "Here is:", "Joke", "Why did", PROMPT, "x\n"])
def test_100_kb_of_degenerate_output_takes_no_time(start):
    for unit in [" ", "\n ", "*", "#", '"', "!", "«", "one ", "<think>", "</think>"]:
        reply, began = start + unit * (100_000 // len(unit)) + "x", time.process_time()
        answer(reply)
        # Linear patterns take milliseconds at this length, and quadratic ones many seconds.
        assert time.process_time() - began < 1, unit
