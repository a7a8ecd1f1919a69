import csv
import re
import shlex
from pathlib import Path

import pytest
from inspect_ai._cli.main import inspect as inspect_cli

from witbench.harness import workspace
from witbench.harness.answers import Answer
from witbench.harness.data.controls import CONTROLS, control_answer
from witbench.harness.data.corpora import held_out_jokes, starter_file
from witbench.harness.data.languages.dictionaries import missing_words
from witbench.harness.data.splits import near_any
from witbench.harness.inspect_glue import FatalError, PrerequisiteError, signature_of
from witbench.harness.items import KEY, Item, Kind
from witbench.scorers.checks import form
from witbench.scorers.joke_model import find_joke_model
from witbench.scorers.success import by_rules
from witbench.scorers.wit import judge
from witbench.tasks.open_joke import open_joke
from witbench.tasks.punchline import punchline
from witbench.tasks.topical import topical
from witbench.tasks.topical_ru import topical_ru
from witbench.tasks.wordplay import wordplay

ROOT = Path(__file__).parents[2]
REFUSED = (FatalError, PrerequisiteError)
HEADER = "id\tword1\tword2\theadline\n"
SPANISH = (
    "es_1\t-\t-\tEl ayuntamiento tarda dos años en colocar un banco\n"
    'es_2\t-\t-\t"No pasa nada", dice el alcalde tras el apagón\n'
    "es_3\tlavar\tplátano\t-\n"
)
CHINESE = "zh_1\t-\t-\t鸡蛋价格创历史新高\nzh_2\t洗\t香蕉\t-\n"
GERMAN = {"setup": "Warum lügen Geister so schlecht?", "punchline": "Weil man sie durchschaut."}


@pytest.fixture
def mwahaha(home):
    def write(rows, language):
        (path := home / f"task-a-{language}.tsv").write_text(HEADER + rows, "utf-8")
        return str(path)

    return write


def items_of(task):
    return [Item.model_validate(sample.metadata[KEY]) for sample in task.dataset]


def test_the_starter_set_has_each_kind_of_prompt_and_every_control():
    task = topical(scorers="none")
    items, record = items_of(task), task.metadata[KEY]
    assert len({item.plain for item in items}) == 150
    assert sum(bool(item.parts["headline"]) for item in items) == 50
    assert sum(len(item.required_words) == 2 for item in items) == 50
    assert (record["data"], record["controls"]) == ("starter (model-written)", list(CONTROLS))
    assert [i.id for i in items if missing_words(i, i.references[0])] == []
    assert [i.id for i in items if missing_words(i, i.decoys["literal"])] == []


def test_training_is_kept_from_the_starter_set():
    jokes = [item.references[0] for item in items_of(topical(scorers="none"))]
    for kind in (Kind.CONTINUATION, Kind.WHOLE_JOKE, Kind.TOPICAL_JOKE):
        assert set(jokes) <= {joke.text for joke in held_out_jokes("starter", kind)}
    with starter_file("punchline.csv").open(encoding="utf-8") as file:
        others = [f"{row['setup']} {row['punchline']}" for row in csv.DictReader(file)]
    assert not any(near_any(others, jokes))


def test_english_jokes_beat_the_controls():
    items, model = items_of(topical(scorers="none"))[:18], find_joke_model(None, "en")

    def passed(control):
        facts = judge(model, [Answer(item, control_answer(control, item)) for item in items])
        return sum(each for each, _ in form.passed_and_fresh(facts))

    assert passed("reference") >= max(7, 2 * passed("literal"), 2 * passed("shuffled"))


def test_the_russian_preset_keeps_the_version_of_its_items():
    preset = topical_ru(scorers="none")
    assert preset.version == "1+35cad45aaefa"
    general = items_of(topical(language="Russian", scorers="none"))
    assert [
        i.model_copy(update={"task": "topical", "system": ""}) for i in items_of(preset)
    ] == general


def test_a_mwahaha_file_gives_each_row_its_own_prompt(mwahaha):
    task = topical(mwahaha(SPANISH, "es"), language="es")
    _, headline, pair = items_of(task)
    assert headline.instruction.endswith(': "No pasa nada", dice el alcalde tras el apagón')
    assert "in Spanish" in pair.instruction and "headline" not in pair.instruction
    assert pair.parts == {
        "topic": "lavar, plátano",
        "headline": "",
        "word1": "lavar",
        "word2": "plátano",
    }
    assert (pair.subject, headline.required_words, pair.references) == ("", [], [])
    assert task.metadata[KEY]["controls"] == ["echo", "constant", "template"]
    signatures = list(map(signature_of, task.scorer))
    assert "rules:1" in signatures[0] and not any(s.startswith("wit:") for s in signatures)


def test_rows_without_a_reference_stay_and_a_row_may_ask_for_more(write_csv):
    rows = [
        {"topic": "cats", "word1": "tax", "word2": "sofa", "text": ""},
        {"topic": "dogs", "word1": "", "word2": "", "text": "My dog ate my alibi."},
    ]
    task = topical(write_csv(rows), scorers="none")
    both, _ = items_of(task)
    assert (both.subject, both.required_words) == ("cats", ["tax", "sofa"])
    assert "cats" in both.instruction and "tax, sofa" in both.instruction
    assert "1 items have no reference" in task.metadata[KEY]["note"]


@pytest.mark.parametrize(
    ("language", "rows", "place", "text", "faults"),
    [
        ("zh", CHINESE, 0, "鸡蛋太贵了，我妈现在只敢在骨头里挑鸡蛋。", None),
        ("zh", CHINESE, 0, "鸡蛋太贵了，我妈现在只敢在，", "whole"),
        ("zh", CHINESE, 0, "鸡蛋价格创历史新高！", "not_copied"),
        ("zh", CHINESE, 0, "我的猫每天早上都在沙发上睡觉。", "fits"),
        ("zh", CHINESE, 1, "我的iPhone和香蕉一起洗了，现在都是弯的。", None),
        ("zh", CHINESE, 1, "我把香蕉洗了又洗又洗又洗又洗又洗又洗。", "no_loop"),
        ("zh", CHINESE, 1, "I tried to 洗 the 香蕉 with all my white shirts.", "in_language"),
        ("es", SPANISH, 2, "Lavé los plátanos y ahora mis camisas están maduras.", None),
        ("es", SPANISH, 2, "Lavé las peras y ahora mis camisas están maduras.", "fits"),
    ],
)
def test_rules_check_a_language_that_wit_lacks(mwahaha, language, rows, place, text, faults):
    item = items_of(topical(mwahaha(rows, language), language=language, scorers="none"))[place]
    (facts,) = by_rules([Answer(item, text)])
    assert facts["explanation"] == (faults and f"fails: {faults}")


def test_data_in_another_language_is_refused_with_the_option(mwahaha, write_csv):
    german, spanish = write_csv([GERMAN]), mwahaha(SPANISH, "es")
    puns = write_csv([{"en": "Time flies.", "translation": " ".join(GERMAN.values())}], "p.csv")
    for task, data, remedy in [
        (topical, spanish, "language=es"),
        (topical_ru, mwahaha(CHINESE, "zh"), "language=zh.*`topical`"),
        (punchline, german, "language=de"),
        (open_joke, german, "language=de"),
        (wordplay, puns, "language=de"),
    ]:
        with pytest.raises(REFUSED, match=remedy):
            task(data)
    with pytest.raises(REFUSED, match="cannot judge topical in Spanish"):
        topical(spanish, language="es", scorers="wit")
    with pytest.raises(REFUSED, match="no starter set in German"):
        topical(language="de")
    with pytest.raises(REFUSED, match="no language 'Elvish'"):
        topical(spanish, language="Elvish")


@pytest.mark.parametrize("task", [punchline, open_joke])
def test_the_other_tasks_take_a_language_too(write_csv, task):
    built = task(write_csv([GERMAN]), language="de")
    (item,), record = items_of(built), built.metadata[KEY]
    assert item.language == record["options"]["language"] == "de"
    assert "in German" in item.instruction and "Idee" in item.decoys["constant"]
    assert record["options"]["scorers"] == "success,recited,copying,diversity"


def test_a_blind_set_of_setups(write_csv):
    setups = [{"id": "a", "setup": "Why did the baker stop?"}, {"id": "b", "setup": "Who is it?"}]
    for extra in ({}, {"punchline": ""}, {"source": "web"}):
        task = punchline(write_csv([row | extra for row in setups]), scorers="none")
        assert [(i.id, i.references) for i in items_of(task)] == [("a", []), ("b", [])]
        assert task.metadata[KEY]["controls"] == ["echo", "constant", "template"]
    hidden = write_csv([row | {"Pointe": f"It was {row['id']} joke."} for row in setups])
    with pytest.raises(REFUSED, match="name yours"):
        punchline(hidden)
    assert len(punchline(f"{hidden}::punchline=none", scorers="none").dataset) == 2


def test_the_example_of_the_manual(mwahaha, save_model, witbench, home, monkeypatch):
    page = (ROOT / "docs" / "tasks.md").read_text("utf-8")
    (example,) = [block for block in re.findall("```\n(.*?)```", page, re.S) if "mwahaha" in block]
    assert len(example.splitlines()) <= 15
    monkeypatch.chdir(home)
    monkeypatch.setattr(workspace, "STARTED_IN", home)
    mwahaha(SPANISH, "es")
    save_model("my-model", max_position_embeddings=512)
    for program, *words in map(shlex.split, example.splitlines()):
        if program == "inspect":
            inspect_cli([*words, "--max-tokens", "4", "--display", "none"], standalone_mode=False)
        else:
            status, _, errors = witbench(*words)
            assert status == 0, errors
    board = (home / "results" / "leaderboard.md").read_text("utf-8")
    assert "Ranks wait for a grader or people" in board
    assert "control/template" in board and "has_words" in board
    with (home / "submissions" / "task-a-es.tsv").open(encoding="utf-8", newline="") as file:
        assert [row["id"] for row in csv.DictReader(file, delimiter="\t")] == [
            "es_1",
            "es_2",
            "es_3",
        ]


def test_a_submission_has_every_id_and_the_very_texts(mwahaha, evaluate, write_csv, witbench, home):
    texts = {"es_1": '- "Hola",\tdijo.\n- Adiós.', "es_2": "", "es_3": "Lavé las peras."}
    given = {
        "model_args": {"file": write_csv([{"id": n, "text": t} for n, t in texts.items()])},
        "options": {
            "data": (data := mwahaha(SPANISH, "es")),
            "language": "es",
            "scorers": "has_words",
        },
    }
    log = evaluate("replay/mine", "topical", **given)
    assert log.results.scores[0].metrics["has_words"].value == 0
    status, path, told = witbench("export", "mwahaha", log.location)
    assert status == 0 and "such as es_2" in told and "such as es_3" in told
    with Path(path.strip()).open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file, delimiter="\t")) == [["id", "text"], *map(list, texts.items())]
    over_data = witbench("export", "mwahaha", log.location, "-o", data, "--overwrite")
    assert "is the run's data" in over_data[2] and SPANISH in Path(data).read_text("utf-8")
    part = evaluate("replay/mine", "topical", limit=2, **given)
    assert "needs them all" in witbench("export", "mwahaha", part.location)[2]
    assert "Give one of wordplay" in witbench("export", "joker", log.location)[2]
