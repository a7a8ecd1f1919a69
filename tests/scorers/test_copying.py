import asyncio
from types import SimpleNamespace

import pytest
from inspect_ai.model import ModelOutput

from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.jokes import Joke
from witbench.harness.items import Item
from witbench.harness.measures import SCORERS
from witbench.harness.models.manifest import save_training_data
from witbench.scorers.copying import CopyIndex, copies_prompt, copying

BAKER = Joke("baker", "Why did the baker nap?", "He had been on a roll since four in the morning.")
CLOCK = Joke("clock", "What do clocks eat?", "Just seconds.")


def score(joke, text, corpus=None, training_data=None, position=0):
    prompts = {"parts": {}, "plain": joke.setup, "instruction": joke.setup}
    item = Item(
        id="1", task="t", position=position, corpus=corpus, references=[joke.punchline], **prompts
    )
    output = ModelOutput.from_content("model", text)
    output.metadata = {"training_data": training_data}
    state = SimpleNamespace(metadata=item.to_sample().metadata, output=output, epoch=1)
    return asyncio.run(copying()(state, None))


def figures(*scores):
    outputs = [score.metadata for score in scores]
    return {measure.name: measure.value(outputs) for measure in SCORERS["copying"].measures}


@pytest.mark.parametrize(
    ("text", "copied"),
    [
        ("WHY did the baker nap", True),
        ("the baker nap, why did", True),
        ("Why did the baker nap, then?", True),
        ("The baker had no dough left.", False),
        ("The baker.", False),
        ("", False),
    ],
)
def test_copying_the_prompt(text, copied):
    assert copies_prompt(BAKER.setup, text) is copied


def test_a_very_short_prompt_can_be_copied_but_an_absent_one_cannot():
    assert copies_prompt("Knock knock.", "knock, knock")
    assert not copies_prompt("", "?")


@pytest.mark.parametrize(
    ("prompt", "text", "source"),
    [
        ("Any", "he had been on a ROLL since four in the evening", "baker"),
        ("Any", "He had been on a diet since the spring.", None),
        ("Any", "Been on a roll.", None),
        ("Any", "Just seconds.", None),
        ("what do clocks eat", "Just seconds!", "clock"),
        ("", CLOCK.text, "clock"),
        (CLOCK.text, "", None),
    ],
)
def test_finding_the_source(prompt, text, source):
    index = CopyIndex([BAKER, CLOCK, Joke("again", BAKER.setup, BAKER.punchline)])
    assert index.source_of(prompt, text) == source


def test_only_the_training_split_of_a_corpus_counts(write_csv):
    path = write_csv([{"text": f"Who a{n} b{n}? Just c{n} d{n} e{n} f{n}."} for n in range(40)])
    train, test = (select_jokes(path, split).jokes[0] for split in ("train", "test"))
    copied = score(test, train.punchline, path)
    assert (copied.value, copied.explanation) == (True, f"copies_corpus: joke {train.id}")
    assert not score(test, test.punchline, path).value


def test_own_training_data_is_a_share_of_all_items_failed_ones_included():
    key = save_training_data([BAKER])
    answers = [(CLOCK, BAKER.punchline), (BAKER, "No dough."), (CLOCK, CLOCK.setup), (CLOCK, "")]
    found = figures(*(score(*pair, None, key, place) for place, pair in enumerate(answers)))
    assert found["copies_own_data"] == found["trained_on_item"] == found["copies_prompt"] == 25


def test_unknown_sources_give_no_figure_rather_than_zero():
    found = figures(score(BAKER, BAKER.punchline, training_data="trained-elsewhere"))
    unknown = dict.fromkeys(["copies_corpus", "copies_own_data", "trained_on_item"], float("nan"))
    assert found == pytest.approx({"copies_prompt": 0, **unknown}, nan_ok=True)
