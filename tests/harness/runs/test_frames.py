import pytest

from witbench.harness.runs.frames import run_frame, scored_measures
from witbench.harness.runs.logs import read_run


def test_a_run_has_a_row_an_output_and_its_columns_average_to_the_figures(evaluate):
    log = evaluate("control/constant", options={"scorers": "diversity,repetition"}, epochs=2)
    run = read_run(log.location)
    frame = run_frame(run)
    assert list(zip(frame.position, frame.epoch, strict=True))[:3] == [(0, 1), (0, 2), (1, 1)]
    assert list(frame.output) == [run.answers[place].text for place in frame.index]
    assert len(frame) == run.samples
    # Each epoch has its own first output, which is no repeat.
    assert list(frame.repeated[:4]) == [0, 0, 100, 100]
    figures = {m.name: m.value(scored.outputs) for m, scored in scored_measures(run)}
    for name in ("repeated", "repetition"):
        assert frame[name].mean() == pytest.approx(figures[name])
    assert list(run_frame(run, [])) == ["id", "position", "epoch", "prompt", "output", "failure"]
