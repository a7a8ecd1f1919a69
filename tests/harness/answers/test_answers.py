import random
import time
from pathlib import Path

import pytest
from inspect_ai.model import ModelOutput

from witbench.finetune.replies.marked import WRITTEN, read_marked
from witbench.harness.answers import VERBATIM, read_answer
from witbench.harness.answers.reasoning import without_reasoning
from witbench.harness.answers.replies import read_reply
from witbench.harness.answers.talk import Request
from witbench.harness.items import Item, Kind
from witbench.harness.tables import read_table
from witbench.harness.text import words

PROMPT = "Why did the cat sit?"
ITEM = Item(id="1", task="punchline", position=0, parts={}, plain=PROMPT, instruction=PROMPT)
HERE = Path(__file__).parent


def answer(text, stop_reason="stop", **metadata):
    output = ModelOutput.from_content("model", text, stop_reason=stop_reason)
    return read_answer(ITEM, output.model_copy(update={"metadata": metadata}))


@pytest.mark.parametrize(
    "reply",
    [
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
    kind = Kind.CONTINUATION if prompt else Kind.WHOLE_JOKE
    assert read_reply(reply, Request(kind, prompt)) == (reply, False, False)


def test_quotes_are_removed_when_there_is_no_prompt():
    assert read_reply('"It was tired."', Request(Kind.WHOLE_JOKE)).text == "It was tired."


def test_line_breaks_are_kept():
    assert answer("It was  \r\ntired.\n\n\n\nSo it sat.").text == "It was\ntired.\n\nSo it sat."


@pytest.mark.parametrize(
    "file",
    [WRITTEN / "replies.txt", *sorted(HERE.glob("*.txt"))],
    ids=lambda file: file.name,
)
def test_98_replies_in_100_are_read_rightly(file):
    cases, wrong = list(read_marked(file)), []
    for case in cases:
        found = read_reply(without_reasoning(case.reply), case.request)
        if (None if found.refused else found.text) != case.answer:
            wrong.append(case.reply)
    assert len(wrong) <= 0.02 * len(cases), wrong


@pytest.mark.parametrize(
    ("task", "prompt", "column"),
    [
        ("punchline", "setup", "punchline"),
        ("topical_ru", "topic", "text"),
        ("wordplay", "en", "fr"),
    ],
)
def test_a_bare_reference_is_left_whole(task, prompt, column):
    kind = {"setup": Kind.CONTINUATION, "topic": Kind.TOPICAL_JOKE, "en": Kind.TRANSLATION}[prompt]
    language = {"setup": "en", "topic": "ru", "en": "fr"}[prompt]
    for row in read_table(
        Path(__file__).parents[3] / "tasks/starter" / f"{task}.csv", (prompt, column)
    ).rows:
        reading = read_reply(row[column], Request(kind, row[prompt], language))
        assert (words(reading.text), reading.refused) == (words(row[column]), False)


def test_any_jumble_of_marks_is_read_without_an_error():
    pieces = [
        "\n",
        "\n\n",
        " ",
        "**",
        "*",
        '"',
        "«",
        "»",
        "> ",
        "# ",
        "1. ",
        "- ",
        "—",
        ":",
        "(",
        ")",
    ]
    pieces += [
        "```",
        "---",
        "😀",
        "!",
        "?",
        ".",
        "{",
        "Sure",
        "Joke",
        "A",
        "Here's one",
        PROMPT,
        "x",
    ]
    draw = random.Random(0)
    for _ in range(3000):
        reply = "".join(draw.choices(pieces, k=draw.randint(1, 14)))
        text = read_reply(reply, Request(draw.choice(list(Kind)), PROMPT), cut_off=True).text
        assert set(text) <= {*reply, " "}


@pytest.mark.parametrize("verbatim", [False, True])
@pytest.mark.parametrize(
    ("output", "text"),
    [
        ("<think> hmm </think> It sat.", "It sat."),
        ("<think>a</think><think>b</think>It sat.", "It sat."),
        ("<THINKING>Cats.</THINKING>It sat.<think>Or", "It sat."),
        ("◁think▷Cats.◁/think▷It sat.", "It sat."),
        ("<seed:think>Cats.</seed:think>It sat.", "It sat."),
        ("<|channel>thought\nCats.<channel|>It sat.", "It sat."),
        ("Cats.[/THINK]It sat.", "It sat."),
        ("<think> hmm let me", ""),
        ("<|channel|>analysis<|message|>Cats", ""),
        ("Analysis paralysis, I think.", "Analysis paralysis, I think."),
    ],
)
def test_reasoning_is_never_the_answer(output, text, verbatim):
    assert answer(output, **{VERBATIM: verbatim}).text == text


def test_the_former_reading_is_given_only_where_it_differs():
    assert answer("Sure! Here's one:\n\nIt was tired.").former_text is None
    assert answer("A: It\nsat.", **{VERBATIM: True}).former_text is None
    assert answer("Ah, a classic!\n\nIt was tired.").former_text == "Ah, a classic!"
    assert answer("I must decline.").former_text == "I must decline."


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
    assert not answer("It was tired.\n\nThe pl", "max_tokens").cut_off
    assert answer("Ah, a classic!\n\nIt was", "max_tokens").cut_off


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


JOKES = {
    "es": "Un pez le dice a otro:\n—¿Qué hace tu padre?\n—Nada.",
    "zh": "猫说：我不胖，只是毛多。",
}


@pytest.mark.parametrize(
    ("language", "reply"),
    [
        ("es", "¡Claro! Aquí tienes un chiste:\n\n{}"),
        ("es", "¡Por supuesto!\n\nAquí va un chiste corto sobre «Madrid: sube el pan»: {}"),
        ("es", "Claro, aquí tienes una broma.\n\n{}\n\n¡Espero que te guste! 😄"),
        ("es", "**Chiste:**\n{}"),
        ("zh", "好的，这是一个笑话：{}"),
        ("zh", "当然可以！以下是一个关于“猫”的简短笑话：\n\n{}\n\n希望你喜欢！"),
        ("zh", "好的，给你讲个笑话。\n{}"),
    ],
)
def test_spanish_and_chinese_talk_is_removed(language, reply):
    request = Request(Kind.TOPICAL_JOKE, "", language)
    assert read_reply(reply.format(JOKES[language]), request).text == JOKES[language]


@pytest.mark.parametrize(
    ("language", "joke"),
    [
        ("es", "¡Claro! Como el agua."),
        ("es", "Este es un hombre que entra en un bar y dice: ¡ay!"),
        ("es", "Aquí va un chiste de obras. Aún no está terminado."),
        ("zh", "好的，医生说：你没病。"),
        ("zh", "这是我的工资，也是一个笑话。"),
    ],
)
def test_a_joke_that_starts_like_such_talk_stays(language, joke):
    assert read_reply(joke, Request(Kind.TOPICAL_JOKE, "", language)).text == joke


def test_an_answer_of_one_line_is_all_of_that_line():
    reply = "Sure! Here you go:\n\nCats. I hope this helps!\nDogs"
    assert read_reply(reply, Request(), is_one_line=True).text == "Cats. I hope this helps!"
