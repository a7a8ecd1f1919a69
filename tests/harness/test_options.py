from pathlib import Path

import pytest
from inspect_ai._cli.main import inspect as inspect_cli
from inspect_ai.log import list_eval_logs, read_eval_log

from witbench.harness.inspect_glue import FatalError


def inspect_eval(*words, display="none"):
    inspect_cli(["eval", *words, "--limit", "1", "--display", display], standalone_mode=False)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("witbench/punchline -T dta=mine.csv", "no option `dta`. It has: data, split"),
        ("witbench/punchline -T scorers=true", "no scorer 'True'"),
        ("witbench/wordplay -T language=fr,es", "no language 'fr,es'"),
        ("witbench/open_joke -T n=many", "`n` is 'many'"),
        ("witbench/punchline --solver witbench/rerank -S m=3", "no option `m`"),
        ("witbench/punchline --solver witbench/rankgen_beam -S beams=3", "no option `beams`"),
        ("witbench/punchline --solver witbench/writers_room -S turns=3", "no option `turns`"),
    ],
)
def test_a_mistaken_option_is_refused_in_one_line(words, message):
    with pytest.raises(FatalError, match=message):
        inspect_eval(*words.split(), "--model", "control/echo")


def test_a_file_name_may_hold_a_comma(write_csv, home):
    data = write_csv([{"setup": "Why sit?", "punchline": "Why not."}], "Jokes, final.csv")
    inspect_eval(
        "witbench/punchline", "--model", "control/echo", "-T", f"data={data}", "-T", "scorers=none"
    )
    (log,) = list_eval_logs(str(home / "logs"))
    assert read_eval_log(log).eval.metadata["witbench"]["data"] == Path(data).name


def test_a_mistake_that_a_sample_meets_is_shown_without_frames(evaluate):
    log = evaluate("control/literal", "wordplay", options={"data": "starter"}, limit=1)
    assert "no answer for control/literal" in log.error.traceback_ansi
    assert "Traceback" not in log.error.traceback_ansi
