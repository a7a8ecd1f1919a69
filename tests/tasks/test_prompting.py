"""`prompt`, `shots`, `examples` and `name`, as the tasks take them."""

import pytest
from inspect_ai._util.config import parse_cli_args

from witbench.harness.data.splits import split_of
from witbench.harness.errors import UserError
from witbench.harness.items import KEY, Item
from witbench.harness.runs.running import build_task
from witbench.harness.runs.suites import TaskSpec
from witbench.scorers.copying import copies_its_prompt

SPARE = {"setup": "Where do kites retire?", "punchline": "Wherever the wind drops them."}


def built(task="punchline", **options):
    return build_task(TaskSpec(name=task, scorers="none", **options))


def turns(task):
    return [message.text for message in task.dataset[0].input if message.role != "system"]


def first_item(task):
    return Item.model_validate(task.dataset[0].metadata[KEY])


@pytest.mark.parametrize("task", ["punchline", "open_joke", "topical_ru", "wordplay"])
def test_every_task_takes_a_persona_and_examples(task):
    usual = built(task)
    variant = built(task, prompt="Arr. {instruction}", shots=2)
    *shown, asked = turns(variant)
    assert asked == f"Arr. {first_item(usual).instruction}"
    assert len(shown) == 4 and all(text.startswith("Arr. ") for text in shown[::2])
    assert not {*shown[1::2]} & {text for sample in usual.dataset for text in sample.target}
    assert first_item(variant).system == first_item(usual).system
    assert variant.version != usual.version == built(task, shots=0).version


@pytest.mark.parametrize(
    "template",
    [
        "{setup}",
        "Finish this: {setup}",
        "Arr, matey, {setup}",
        "Go on. {setup} Punchline:",
        'Say {"a":1} to {setup}',
    ],
)
def test_a_template_survives_inspects_yaml(template, write_csv):
    data = write_csv([SPARE | {"setup": "Why {instruction}?"}])
    task = built(data=data, **parse_cli_args([f"prompt={template}"]))
    assert task.dataset[0].input == template.replace("{setup}", "Why {instruction}?")


def test_a_template_may_be_a_file_as_windows_saves_it(home, starter_rows):
    (file := home / "my prompt.txt").write_bytes("Très drôle:\r\n{setup}\r\n".encode("utf-8-sig"))
    task = built(prompt=str(file))
    assert task.dataset[0].input == f"Très drôle:\n{starter_rows[0]['setup']}"
    assert task.metadata[KEY]["options"]["prompt"] == str(file)


def test_a_joke_from_nothing_needs_no_placeholder():
    assert built("open_joke", prompt="Joke, please.").dataset[0].input == "Joke, please."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "open_joke", "prompt": "pirat.txt"}, "Cannot read .*pirat.txt"),
        ({"prompt": "Be funny."}, r"leaves out the input .* \{setup\}, \{instruction\}"),
        ({"prompt": "{setup} {punchline}"}, r"has no \{punchline\}"),
        ({"prompt": {"Q": "{setup}", "A": None}}, "Quote it"),
        ({"shots": -1}, "`shots` is -1"),
        ({"shots": "few"}, "`shots` is 'few'"),
        ({"shots": 50}, r"built-in set \(model-written\) has only \d+ rows"),
        ({"examples": "colbert"}, "needs `shots`"),
        ({"shots": 1, "examples": "starter"}, "no jokes in its train split. Name"),
        ({"task": "wordplay", "language": "de", "shots": 1}, "only 0 rows"),
    ],
)
def test_a_mistake_is_refused(options, message):
    with pytest.raises(UserError, match=message):
        built(**options)


def test_examples_come_from_the_training_split_and_grow_with_shots(made_up_jokes):
    few, more = (turns(built(data=made_up_jokes, split="test", shots=n))[:-1] for n in (2, 30))
    assert few == more[:4]
    assert {split_of(text.rpartition("\n")[2]) for text in more[::2]} == {"train"}


def test_no_example_matches_or_retells_a_test_item(write_csv, few_jokes, starter_rows):
    same, retold, answer = ({k: row[k] for k in SPARE} for row in starter_rows[:3])
    retold = {part: f"Well, {text}" for part, text in retold.items()}
    rows = [same | {"punchline": "Nobody knows."}, retold, answer | {"setup": "Who else?"}, SPARE]
    options = {"data": few_jokes, "prompt": "{setup}", "examples": write_csv(rows, "pool.csv")}
    assert turns(built(shots=1, **options))[:2] == list(SPARE.values())
    with pytest.raises(UserError, match="only 1 rows"):
        built(shots=2, **options)
    with pytest.raises(UserError, match="only 0 rows"):
        built(data=few_jokes, examples=few_jokes, shots=1)


def test_to_give_back_an_example_is_copying():
    task = built("open_joke", shots=2)
    assert copies_its_prompt(first_item(task), turns(task)[1])
    assert not copies_its_prompt(first_item(built("open_joke")), turns(task)[1])
