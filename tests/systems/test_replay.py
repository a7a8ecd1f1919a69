import asyncio

import pytest
from inspect_ai.model import ChatMessageUser, GenerateConfig, get_model

from witbench.harness.data.jokes import Joke
from witbench.harness.errors import UserError
from witbench.harness.inspect_glue import FatalError
from witbench.harness.items import Cue
from witbench.harness.runs.logs import read_run
from witbench.tasks.punchline import to_items


def test_outputs_go_by_id_and_a_missing_one_fails(evaluate, write_csv):
    rows = [{"id": "p002", "output": "Second."}, {"id": "p001", "output": ""}]
    log = evaluate("replay/mine", model_args={"file": write_csv(rows, "run.csv")}, limit=3)
    assert [sample.output.completion for sample in log.samples] == ["", "Second.", ""]
    assert read_run(log.location).failures == {"empty": 1, "error": 1}


def test_the_fingerprint_follows_the_outputs(write_csv):
    def name(text):
        file = write_csv([{"id": "1", "output": text}])
        return str(get_model("replay/mine", file=file, memoize=False))

    assert name("One.") == name("One.") != name("Two.")


def test_the_file_is_required():
    with pytest.raises(FatalError, match="-M file=PATH"):
        get_model("replay/mine")


def test_translations_into_another_language_are_refused(translate, write_csv):
    file = write_csv([{"id": "w001", "es": "Otro."}], "run.csv")
    log = translate("replay/other", model_args={"file": file}, limit=1)
    assert "translations into `es`" in log.error.message


KETTLE, LAMP = "Why did the kettle sing?", "Why did the lamp quit?"


@pytest.fixture
def replay(home):
    """Gives the outputs for the items `1` and `2`, or None for a failed one."""

    def run(content, columns=""):
        (home / "run.csv").write_text(content)
        api = get_model("replay/mine", file=f"{home}/run.csv{columns}", memoize=False).api
        outputs = []
        for item in to_items([Joke("1", KETTLE, "Steam."), Joke("2", LAMP, "Burnout.")]):
            message = ChatMessageUser(content=item.instruction)
            Cue(item=item, epoch=1).attach_to(message)
            outputs.append(asyncio.run(api.answer([message], GenerateConfig())))
        return [None if output.error else output.completion for output in outputs]

    return run


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("id\ttext\n2\tB.\n1\tA.", ""),
        (f"ID,Joke\n1,{KETTLE} A.\n2,{LAMP} B.", ""),
        (f"setup,output\nQ: {LAMP},B.\n{KETTLE.lower()},A.", ""),
        (f"id,prompt,completion\n1,Finish: {KETTLE},A.\n2,Finish: {LAMP},B.", ""),
        (f"id,setup,punchline,prediction\n1,{KETTLE},Steam.,A.\n2,{LAMP},Burnout.,B.", ""),
        ("id,prompt,topic,source,output\n1,Be funny,tea,web,A.\n2,Be funny,light,book,B.", ""),
        (f"id,setup,output\n0,{KETTLE},A.\n1,{LAMP},B.", "::id=none"),
        ("n,output,run 7\n1,x,A.\n2,y,B.", "::id=n::output=run 7"),
    ],
)
def test_outputs_are_found_by_id_or_prompt_under_any_name(replay, content, columns):
    assert replay(content, columns) == ["A.", "B."]


def test_a_missing_prompt_fails_its_item(replay):
    assert replay(f"setup,output\n{LAMP},B.") == [None, "B."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"id,setup,output\n0,{KETTLE},A.\n1,{LAMP},B.", "another `setup` under the id '1'"),
        (f"id,input,output\na,{KETTLE},A.\nb,{LAMP},B.", "prompt of '1' under another id"),
        (f"setup,output\n{KETTLE},A.\n{KETTLE},B.", "several outputs"),
        (f"setup,punchline,mine\n{KETTLE},Steam.,It was hot.", "::output=mine"),
    ],
)
def test_a_file_that_could_give_the_wrong_outputs_is_refused(replay, content, message):
    with pytest.raises((UserError, FatalError), match=message):
        replay(content)
