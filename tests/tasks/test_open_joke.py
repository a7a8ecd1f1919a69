import pytest

from witbench.harness.data.corpora import select_jokes, training_split
from witbench.harness.items import Kind
from witbench.harness.runs.logs import read_run
from witbench.systems.engine.engine import Engine


@pytest.fixture
def tell(evaluate):
    def run(model, *, model_args=None, **options):
        options = {"data": "starter", **options}
        return evaluate(model, "open_joke", model_args=model_args, options=options)

    return run


@pytest.fixture
def replay(tell, write_csv):
    def run(texts, **options):
        data = write_csv([{"text": f"Filler number {n} here."} for n in range(len(texts))])
        rows = [{"id": n, "output": text} for n, text in enumerate(texts, start=1)]
        file = write_csv(rows, "outputs.csv")
        return tell("replay/x", model_args={"file": file}, **{"data": data, **options})

    return run


def figure(log, name):
    return next(s.metrics[name].value for s in log.results.scores if name in s.metrics)


def test_real_jokes_succeed_and_broken_ones_fool_only_the_identifier(tell):
    logs = {
        name: tell(f"control/{name}", n=60, scorers="success,identifier_rate")
        for name in ("reference", "shuffled", "truncated", "echo", "constant")
    }
    success = {name: figure(log, "success") for name, log in logs.items()}
    assert success.pop("reference") > max(50, 2 * max(success.values()))
    assert figure(logs["shuffled"], "identifier_rate") > 75


def test_the_same_few_jokes_reworded_rank_low(replay, starter_rows):
    jokes = [f"{row['setup']} {row['punchline']}" for row in starter_rows[:5]]
    told = [f"{lead}{joke}" for lead in ("", "So, ", "Well, ", "And ") for joke in jokes]
    log = replay(told, scorers="success,diversity")
    assert figure(log, "repeated") == 75
    assert figure(log, "success") <= 25


def test_a_joke_with_one_word_changed_is_a_copy_and_the_log_shows_its_source(
    tell, made_up_jokes, write_csv
):
    known = training_split(made_up_jokes, Kind.WHOLE_JOKE)[0].text
    changed = " ".join([*known.split()[:5], "zebra", *known.split()[6:]])
    ids = [joke.id for joke in select_jokes(made_up_jokes, "test", Kind.WHOLE_JOKE).jokes[:2]]
    rows = [{"id": ids[0], "output": changed}, {"id": ids[1], "output": "Nothing of the kind."}]
    options = {"data": made_up_jokes, "split": "test", "n": 2, "scorers": "copying"}
    log = tell("replay/x", model_args={"file": write_csv(rows, "outputs.csv")}, **options)
    scores = {sample.id: sample.scores["copying"] for sample in log.samples}
    assert [scores[n].value for n in ids] == [True, False]
    assert f"nearest training joke (90% alike): {known}" in scores[ids[0]].explanation


@pytest.mark.parametrize(("form", "start"), [("start", "<s>"), (None, "<s>A short joke: ")])
def test_a_base_model_goes_on_from_the_opening_and_sees_no_more_of_the_joke(
    tell, save_model, tokenizer, starter_rows, monkeypatch, form, start
):
    seen, generate = [], Engine.generate
    monkeypatch.setattr(Engine, "generate", lambda *given: seen.append(given) or generate(*given))
    save_model()
    log = tell("local/tiny", model_args={"prompt": form}, n=1, opening_words=2)
    opening = " ".join(starter_rows[0]["setup"].split()[:2])
    assert tokenizer.decode(seen[0][1][0].prompt) == start + opening
    assert log.samples[0].output.completion.startswith(opening)


def test_an_answer_that_ignores_its_opening_does_not_fit(replay, starter_rows):
    joke = "{setup} {punchline}".format(**starter_rows[0])
    log = replay([joke], opening_words=2, scorers="success")
    assert log.samples[0].scores["success"].metadata["fits"] is False


def test_more_jokes_than_the_data_has_are_all_drawn_afresh(tell, few_jokes, save_model, home):
    save_model()
    log = tell("local/tiny", data=few_jokes, n=20)
    assert len({sample.output.completion for sample in log.samples}) == 20
    assert read_run(next(home.glob("logs/*.eval"))).benchmark.controls == [
        "echo",
        "constant",
        "template",
    ]


def test_generate_needs_no_text(witbench, save_model):
    status, output, _ = witbench("generate", f"local/{save_model().name}", "--task", "open_joke")
    assert (status, bool(output.strip())) == (0, True)


def test_a_punchline_is_identified_with_its_set_up(evaluate):
    log = evaluate("control/reference", options={"scorers": "copying", "identifier": "built-in"})
    assert figure(log, "identifier_rate") >= 75
