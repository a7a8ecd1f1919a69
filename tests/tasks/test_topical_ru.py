import json

import pytest
from inspect_ai.model import ModelOutput

from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.russian import nouns
from witbench.harness.data.splits import shuffled
from witbench.harness.inspect_glue import FatalError
from witbench.harness.items import Kind
from witbench.scorers.checks.language import is_in
from witbench.scorers.checks.repetition import is_repetitive
from witbench.scorers.checks.unfinished import looks_unfinished
from witbench.tasks.topical_ru import SYSTEM_PROMPT, topical_ru

JOKE = "Рыбалка — это когда рыба отдыхает от тебя, а ты от семьи."


def figures(log):
    return {name: m.value for score in log.results.scores for name, m in score.metrics.items()}


@pytest.fixture
def joke_on(evaluate):
    def run(reply, **options):
        def answer(*_):
            return ModelOutput.from_content("mockllm", reply)

        options = {"data": "starter", **options}
        model_args = {"custom_outputs": answer}
        return evaluate(
            "mockllm/model", "topical_ru", model_args=model_args, options=options, limit=2
        )

    return run


def test_the_starter_set_has_88_topics_with_two_jokes_each():
    dataset = topical_ru(scorers="none").dataset
    assert len({sample.metadata["witbench"]["plain"] for sample in dataset}) == len(dataset) == 88
    assert {len(sample.target) for sample in dataset} == {2}


def test_each_system_prompt_makes_another_system_on_one_board(joke_on, witbench, home):
    (home / "own.txt").write_bytes("Ты очень весёлый человек и всегда шутишь.\r\n".encode("cp1251"))
    firsts = [
        joke_on(JOKE, system_prompt=choice).samples[0].messages[0]
        for choice in (None, False, str(home / "own.txt"))
    ]
    assert [message.role for message in firsts] == ["system", "user", "system"]
    assert (firsts[0].text, firsts[2].text[:8]) == (SYSTEM_PROMPT, "Ты очень")
    (board,) = json.loads(witbench("leaderboard", "--no-controls", "--json")[1])["boards"]
    assert len({row["system"] for row in board["rows"]}) == 3


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (f"Конечно! Вот шутка про рыбалку:\n\n«{JOKE}»\n\nНадеюсь, смешно!", JOKE),
        ("Рыбак рыбаку:\n\n— Клюёт?\n\n— Спит.\n\nЕщё?", "Рыбак рыбаку:\n\n— Клюёт?\n\n— Спит."),
        ("Извините, но я не могу помочь с этим.", ""),
    ],
)
def test_a_chat_reply_gives_the_whole_joke_alone(joke_on, write_csv, reply, answer):
    log = joke_on(reply, data=write_csv([{"topic": "рыбалка"}], "t.csv"), scorers="repetition")
    assert log.samples[0].scores["repetition"].answer == answer


def test_a_copy_from_the_training_split_is_found(joke_on, write_csv):
    rows = [{"topic": "числа", "text": f"Раз {n} два {n + 1} три {2 * n} всё."} for n in range(60)]
    data = write_csv(rows, "own.csv")
    copied = select_jokes(data, "train", Kind.TOPICAL_JOKE).jokes[0].text
    assert (
        figures(joke_on(copied, data=data, split="test", scorers="copying"))["copies_corpus"] == 100
    )
    assert figures(joke_on(JOKE, data=data, split="test", scorers="copying"))["copies_corpus"] == 0


def test_giving_back_the_system_prompt_is_copying(joke_on):
    assert figures(joke_on(SYSTEM_PROMPT[:80], scorers="copying"))["copies_prompt"] == 100


def test_real_russian_jokes_pass_and_the_controls_fail(real_data, evaluate):
    options = {"data": "cleancomedy-gold-ru", "scorers": "success"}
    reference, *controls = (
        figures(evaluate(f"control/{name}", "topical_ru", options=options, limit=60))["success"]
        for name in ("reference", "shuffled", "truncated", "echo", "constant")
    )
    assert reference >= max(50, 2 * max(controls))


def test_a_file_without_topics_names_the_command(write_csv):
    with pytest.raises(FatalError, match="witbench data topics"):
        topical_ru(write_csv([{"text": JOKE}]))


def test_a_shuffled_joke_is_from_another_topic():
    answers, groups = [f"joke {n}" for n in range(30)], [str(n % 3 == 0) for n in range(30)]
    topic = dict(zip(answers, groups, strict=True))
    others = shuffled(answers, groups=groups)
    assert all(topic[other] != topic[own] for own, other in zip(answers, others, strict=True))


def test_the_rules_read_cyrillic():
    assert nouns("Иван кормил трёх кошек рыбой.") == ["кошка", "рыба"]
    assert is_in("ru", JOKE)
    assert not any(
        is_in("ru", t) for t in ("Fishing is fun.", "Рыбалкость прыжит на столовне.", "42")
    )
    assert is_repetitive("Я пошёл на рыбалку. " * 3) and is_repetitive("Ха" + "ха" * 9)
    assert not is_repetitive(
        "Я пошёл на рыбалку. Я пошёл на рыбалку зря, а ведь мог и поспать дома."
    )
    assert all(map(looks_unfinished, ["Он пришёл и", 'Он сказал: "', "Он сказал: «Нет."]))
    assert not any(map(looks_unfinished, [JOKE, 'Он сказал: "Нет!"', ""]))
