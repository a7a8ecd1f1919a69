from safetensors.numpy import load_file

from witbench.finetune.wit.known_jokes import known_hashes
from witbench.harness.answers import Answer
from witbench.harness.data.corpora import select_jokes
from witbench.harness.data.jokes import Joke
from witbench.scorers.recited import KNOWN_JOKES, is_recited
from witbench.tasks import open_joke, punchline


def test_the_reference_is_recited_in_other_function_words_too():
    (item,) = punchline.to_items([Joke("1", "Why did the kiln resign?", "It kept getting fired.")])
    texts = ["Because it kept getting FIRED!", "It had cold feet.", ""]
    assert [is_recited(Answer(item, text)) for text in texts] == [True, False, False]


def test_a_joke_of_a_public_corpus_is_known_under_any_data(real_data):
    (item,) = open_joke.to_items([Joke("1", "Why did the kiln resign?", "It kept getting fired.")])

    def recited(data):
        jokes = select_jokes(data, None).jokes[:200]
        return sum(is_recited(Answer(item, joke.text.upper())) for joke in jokes)

    assert recited("cleancomedy-gold") >= 190
    assert recited("starter") == 0


def test_the_shipped_hashes_are_those_of_the_corpora(real_data):
    assert load_file(KNOWN_JOKES)["hashes"].tolist() == known_hashes()
