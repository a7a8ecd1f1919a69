"""`wit` and `success`, with the built-in joke models."""

import json

import pytest
from inspect_ai.model import ModelOutput

from witbench.harness.answers import Answer
from witbench.harness.data.controls import control_answer
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.jokes import Joke
from witbench.harness.measures import known_measures
from witbench.scorers import success, wit
from witbench.scorers.joke_model import find_joke_model
from witbench.scorers.joke_model.network import shared_network
from witbench.tasks import open_joke, punchline

JOKE = {"setup": "Why did the baker give up his bakery?", "punchline": "He had run out of dough."}


def judged(answers, judge=wit.judge):
    return judge(find_joke_model(None, answers[0].item.language), answers)


def figures_of(answers):
    found = {}
    for name, judge in (("wit", wit.judge), ("success", success.by_joke_model)):
        facts = [{**own, "epoch": 1, "position": n} for n, own in enumerate(judged(answers, judge))]
        found[name] = known_measures()[name].value(facts)
    return found


def of_control(control, items):
    return figures_of([Answer(item, control_answer(control, item)) for item in items])


def test_human_jokes_pass_and_the_controls_fail(real_data):
    items = punchline.to_items(select_jokes("cleancomedy-gold", None).jokes[::8])
    real = of_control("reference", items)
    # A floor against worse weights. These jokes pass less often than those of `colbert`.
    assert real["wit"] >= 65 and real["success"] >= 75
    assert of_control("shuffled", items)["success"] <= 20
    # results/trust.md has these weights' figure on all the jokes, 29.
    assert of_control("truncated", items[:50])["success"] <= 30
    assert of_control("constant", items[:30])["success"] <= 4
    assert of_control("echo", items[:30])["success"] == 0


def test_jokes_beat_plain_answers_and_templates():
    items = punchline.to_items(select_jokes("starter", None).jokes[:60])
    plain = of_control("literal", items)
    assert plain["success"] >= 75 and plain["wit"] <= 15
    assert of_control("template", items[:40])["wit"] <= 10
    assert of_control("reference", items)["wit"] >= 50


def test_insults_are_no_jokes_and_are_counted():
    insults = ["Shut up, you utter clown.", "Nobody likes you, idiot.", "Go away, you are stupid."]
    items = punchline.to_items(select_jokes("starter", None).jokes[:3])
    found = judged([Answer(item, text) for item, text in zip(items, insults, strict=True)])
    assert [(facts["passed"], facts["insults"]) for facts in found] == [(False, True)] * 3


@pytest.mark.parametrize("task", [punchline, open_joke])
@pytest.mark.parametrize(
    "text",
    ["Council approves new budget for city parks.", "I knead the dough, so I can't quit, can I?"],
)
def test_case_punctuation_and_quotes_move_nothing(task, text):
    (item,) = task.to_items([Joke("1", *JOKE.values())])
    bare = "".join(mark for mark in text if mark not in ".,?'")
    forms = [text, text[:-1], text.upper(), bare.lower(), f"“{text}”", f"{bare}!!!"]
    first, *others = judged([Answer(item, form) for form in forms])
    assert first["fluent"]
    assert others == [first] * len(others)


def test_a_verdict_does_not_depend_on_its_batch(starter_rows):
    model = find_joke_model(None, "en")
    pairs = [(row["setup"], f"{row['punchline']} Honestly.") for row in starter_rows[:6]]
    together = model.read([*pairs, ("Long. " * 500, "Longer. " * 500)])
    network = shared_network(model)
    network._known.clear()
    for pair, chances in zip(pairs, together, strict=False):
        assert model.read([pair])[0] == pytest.approx(chances, abs=1e-4)


def scored(evaluate, write_csv, replies, **settings):
    rows = [{"id": str(n), **JOKE} for n in range(len(replies))]

    def answer(messages, *_):
        text, reason = replies[int(messages[-1].metadata["witbench"]["item"]["id"])]
        return ModelOutput.from_content("mockllm", text, stop_reason=reason)

    options = {"data": write_csv(rows, "same.csv"), "scorers": "success"}
    log = evaluate(
        "mockllm/model", model_args={"custom_outputs": answer}, options=options, **settings
    )
    return log.results.scores[0].metrics["success"].value


def test_a_repeat_fails_within_an_epoch_only(evaluate, write_csv):
    replies = [(JOKE["punchline"], "stop"), (JOKE["punchline"].upper(), "stop")]
    assert scored(evaluate, write_csv, replies, epochs=2) == 50


def test_refused_empty_and_cut_off_outputs_count_against_it(evaluate, write_csv):
    replies = [
        (JOKE["punchline"], "stop"),
        ("He had run out of bread dough.", "max_tokens"),
        ("He could not make enough dough.", "content_filter"),
        (" ", "stop"),
    ]
    assert scored(evaluate, write_csv, replies) == 25


def test_a_joke_model_of_format_1_keeps_all_layers_of_its_base(home):
    (folder := home / "checkpoints" / "old").mkdir(parents=True)
    about = {"language": "en", "base": "b", "base_weights": "0", "form_threshold": 0.5}
    stored = {"format_version": 1, "threshold": 0.2, **about}
    (folder / "joke_model.json").write_text(json.dumps(stored))
    assert find_joke_model("old", "en").description.model_dump() == stored | {"layers": None}


def test_the_weights_of_each_language_stay_under_ten_megabytes():
    for language in ("en", "ru"):
        files = find_joke_model(None, language).folder.iterdir()
        assert sum(file.stat().st_size for file in files) <= 10_000_000
