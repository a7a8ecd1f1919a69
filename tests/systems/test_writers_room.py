import pytest
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput
from inspect_ai.solver import SolverSpec

from witbench.systems.writers_room import REVISE

PUN, REFERENCE = "The kettle let off steam all night long.", "Une référence secrète."
FRENCH = "La bouilloire a sifflé sa colère toute la nuit."


def room(**arguments):
    return SolverSpec("witbench/writers_room", arguments, arguments)


def checking(draft):
    return ModelOutput.for_tool_call("mockllm", "check_draft", {"draft": draft})


def saying(text):
    return ModelOutput.from_content("mockllm", text)


def drafts(sample):
    return [tuple(event.data.values()) for event in sample.events if event.event == "info"]


def calls(sample):
    return [event for event in sample.events if event.event == "model"]


@pytest.fixture
def scripted(translate, write_csv):
    def run(*replies, **arguments):
        data = write_csv([{"en": PUN, "fr": REFERENCE}], "pun.csv")
        script = {"custom_outputs": list(replies)}
        log = translate(
            "mockllm/model", model_args=script, options={"data": data}, solver=room(**arguments)
        )
        assert log.status == "success", log.error
        (sample,) = log.samples
        assert REFERENCE not in "".join(m.model_dump_json() for m in sample.messages)
        return sample

    return run


def test_a_hosted_model_checks_its_drafts_with_a_tool(scripted):
    sample = scripted(checking(PUN), checking(FRENCH), saying(FRENCH))
    first, second = (message.text for message in sample.messages if message.role == "tool")
    assert "still in English" in first
    assert second == "The draft passes every check. Checks left: 2."
    assert sample.output.completion == sample.messages[-1].text == FRENCH
    assert sample.output.metadata["optimised_against"] == ["untranslated", "copying"]


def test_the_budget_ends_the_work_and_the_best_draft_stands(scripted):
    sample = scripted(checking(FRENCH), checking(PUN), checking("Encore."), budget=2)
    assert [call.tool_choice for call in calls(sample)] == ["auto", "auto", "none"]
    assert [text for text, _ in drafts(sample)] == [FRENCH, PUN]
    assert sample.output.completion == FRENCH


@pytest.mark.parametrize("tools", [True, False])
def test_an_unchecked_reply_is_checked_and_sent_back(scripted, tools):
    sample = scripted(saying(PUN), saying(FRENCH), tools=tools)
    assert bool(calls(sample)[0].tools) == tools
    assert sample.messages[2].text.endswith(REVISE)
    assert sample.output.completion == FRENCH


def test_a_refusal_is_not_argued_with(scripted):
    sample = scripted(saying("I'm sorry, but I can't help with that."))
    assert drafts(sample) == [("", ["refusal"])]


@pytest.mark.parametrize("chat", [True, False])
def test_the_solver_checks_for_a_local_model(save_model, evaluate, chat):
    folder = save_model(max_position_embeddings=1024)
    if chat:
        template = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
        (folder / "chat_template.jinja").write_text(template)
    log = evaluate("local/tiny", solver=room(budget=2), max_tokens=4, limit=1)
    (sample,) = read_eval_log(log.location, resolve_attachments=True).samples
    # Only a chat model can read a verdict.
    assert [len(call.input) for call in calls(sample)] == ([1, 3, 5] if chat else [1, 1, 1])
    assert ("it is unfinished" in calls(sample)[-1].input[-1].text) == chat
    assert len({text for text, _ in drafts(sample)}) == 3
    assert sample.output.metadata["optimised_against"] == ["success", "copying", "wit"]
    assert sample.output.metadata["prompt_form"] == ("chat" if chat else "lead-in")


def test_the_checks_are_those_of_the_scorer(evaluate):
    options = {"scorers": "success"}
    log = evaluate("control/shuffled", solver=room(budget=1), options=options)
    passed = [not drafts(sample)[-1][1] for sample in log.samples]
    assert passed == [sample.scores["success"].value for sample in log.samples]
    assert not all(passed)
