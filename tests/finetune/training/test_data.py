from witbench.finetune.training.data import training_jokes
from witbench.finetune.training.job import RecipeSettings
from witbench.harness.data.corpora import select_jokes
from witbench.harness.text import normalise


def test_no_training_joke_is_a_test_item_of_any_corpus(real_data):
    jokes = training_jokes(RecipeSettings(name="any", base="any", data="colbert"))
    seen = {normalise(joke.setup) for joke in jokes.train + jokes.validation}
    for data in ("colbert", "cleancomedy-gold", "starter"):
        assert not seen & {normalise(joke.setup) for joke in select_jokes(data, None).jokes}
    assert len(seen) > 10_000


def test_a_retold_starter_joke_is_dropped(made_up_jokes, starter_rows):
    with open(made_up_jokes, "a", encoding="utf-8") as file:  # noqa: PTH123
        for row in starter_rows[:20]:
            file.write(f'"So anyway {normalise(row["setup"])}","{normalise(row["punchline"])}"\n')
    jokes = training_jokes(RecipeSettings(name="any", base="any", data=made_up_jokes))
    assert not any(joke.setup.startswith("So anyway") for joke in jokes.train + jokes.validation)
    assert jokes.rows["near_held_out"] >= 10
