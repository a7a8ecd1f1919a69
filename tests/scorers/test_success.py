import pytest
from inspect_ai.model import ModelOutput

from witbench.harness.answers import Answer
from witbench.harness.data.corpora import select_jokes
from witbench.harness.measures import SCORERS
from witbench.harness.text import first_half
from witbench.scorers.checks.language import is_in
from witbench.scorers.encoders.heads import load_heads
from witbench.scorers.success import built_in_heads, head_verdicts, judge
from witbench.tasks.punchline import to_items


def success_of(items, answer_to):
    answers = [Answer(item, answer_to(item)) for item in items]
    judged = judge(load_heads(built_in_heads(items[0].task)), answers)
    outputs = [{**facts, "epoch": 1, "position": n} for n, facts in enumerate(judged)]
    return SCORERS["success"].measures[0].value(outputs)


def figures(log):
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


def test_human_jokes_pass_and_the_controls_fail(real_data):
    items = to_items(select_jokes("cleancomedy-gold", None).jokes)
    assert success_of(items, lambda item: item.references[0]) >= 75
    assert success_of(items, lambda item: item.decoys["shuffled"]) <= 20
    assert success_of(items, lambda item: first_half(item.references[0])) <= 20
    assert success_of(items[:200], lambda item: item.decoys["constant"]) <= 1
    assert success_of(items[:200], lambda item: item.plain) == 0


def test_a_verdict_does_not_depend_on_its_batch(starter_rows):
    pairs = [(row["setup"], row["punchline"]) for row in starter_rows[:20]]
    together = head_verdicts(
        load_heads(built_in_heads()), [*pairs, ("Long. " * 500, "Longer. " * 500)]
    )
    assert together[:20] == [
        head_verdicts(load_heads(built_in_heads()), [pair])[0] for pair in pairs
    ]


JOKE = {"setup": "Why did the baker give up his bakery?", "punchline": "He had run out of dough."}


def scored(evaluate, write_csv, replies, **settings):
    rows = [{"id": str(n), **JOKE} for n in range(len(replies))]

    def answer(messages, *_):
        text, reason = replies[int(messages[-1].metadata["witbench"]["item"]["id"])]
        return ModelOutput.from_content("mockllm", text, stop_reason=reason)

    options = {"data": write_csv(rows, "same.csv"), "scorers": "success"}
    model_args = {"custom_outputs": answer}
    return figures(evaluate("mockllm/model", model_args=model_args, options=options, **settings))


def test_a_repeat_fails_within_an_epoch_only(evaluate, write_csv):
    replies = [(JOKE["punchline"], "stop"), (JOKE["punchline"].upper(), "stop")]
    assert scored(evaluate, write_csv, replies, epochs=2)["success"] == 50


def test_refused_empty_and_cut_off_outputs_count_against_it(evaluate, write_csv):
    replies = [
        (JOKE["punchline"], "stop"),
        ("He had run out of bread dough.", "max_tokens"),
        ("He could not make enough dough.", "content_filter"),
        (" ", "stop"),
    ]
    assert scored(evaluate, write_csv, replies)["success"] == 25


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("A gnocchi-nocchi joke!", True),
        ("Because it had too many problems of its own.", True),
        ("Parce qu'il n'avait plus du tout de farine dans sa boulangerie.", False),
        ("Потому что.", False),
        ("?!", False),
    ],
)
def test_language(text, english):
    assert is_in("en", text) == english
