import asyncio
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from inspect_ai.model import ModelOutput

from witbench.harness.items import Item
from witbench.harness.measures import SCORERS
from witbench.scorers.checks.freshness import repeats, sameness_key
from witbench.scorers.diversity import distinct, diversity


def test_repeats_ignore_case_and_punctuation_and_failures():
    texts = ["No way.", "", "no, WAY", "", "🙂", "🙃", "🙂"]
    found = repeats([{"key": sameness_key(text)} for text in texts] + [{}, {}])
    assert [place for place, again in enumerate(found) if again] == [2, 6]


@given(st.lists(st.lists(st.sampled_from("abc"), min_size=2), min_size=1))
def test_distinct_equals_counting_over_the_whole_run(texts):
    outputs = [{"epoch": 1, "position": n, "words": " ".join(text)} for n, text in enumerate(texts)]
    pairs = [pair for text in texts for pair in pairwise(text)]
    assert distinct(2).value(outputs) == pytest.approx(100 * len(set(pairs)) / len(pairs))


def test_the_scorer_compares_outputs_within_an_epoch_only():
    async def facts(epoch, position, text):
        item = Item(id="1", task="t", position=position, parts={}, plain="Who?", instruction="")
        output = ModelOutput.from_content("model", text)
        state = SimpleNamespace(metadata=item.to_sample().metadata, output=output, epoch=epoch)
        return (await diversity()(state, None)).metadata

    said = [(1, 0, "The cat."), (1, 1, "the CAT"), (2, 0, "The cat."), (2, 1, "")]
    outputs = [asyncio.run(facts(*sample)) for sample in said]
    assert {measure.name: measure.value(outputs) for measure in SCORERS["diversity"].measures} == (
        pytest.approx({"distinct_1": 400 / 6, "distinct_2": 200 / 3, "repeated": 25})
    )
