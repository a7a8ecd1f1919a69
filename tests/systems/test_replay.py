import pytest
from inspect_ai.model import get_model

from witbench.harness.inspect_glue import FatalError
from witbench.harness.runs.logs import read_run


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
