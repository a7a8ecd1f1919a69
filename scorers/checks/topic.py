"""Whether a joke keeps to its prompt: it is about its topic or headline, and has its words."""

from collections.abc import Sequence

from witbench.harness.answers import Answer
from witbench.harness.data.languages.dictionaries import has_word, missing_words
from witbench.harness.text import content_words, is_unspaced, ngrams, words
from witbench.scorers.joke_model import bare
from witbench.scorers.similarity import cosines

MIN_COSINE = 0.23
"""Of model-written training jokes, it passes 85% under their own topic, and 20% under another."""
_STEM_LETTERS = 5
_MIN_KEYWORD_LETTERS = 6
"""With no list of a language's function words, length has to tell them from a headline's others."""
_MOST_TOPIC_WORDS = 2


def keep_to_prompts(answers: Sequence[Answer]) -> list[bool]:
    """A joke is on its topic if it has a word of it, in any inflection, or is close in meaning."""
    kept = [not missing_words(answer.item, answer.text) for answer in answers]
    unsure = {n: a for n, a in enumerate(answers) if a.item.subject and not _names_subject(a)}
    if unsure:
        subjects = [_to_encode(answer.item.subject) for answer in unsure.values()]
        found = cosines(subjects, [_to_encode(answer.text) for answer in unsure.values()])
        for number, cosine in zip(unsure, found, strict=True):
            kept[number] &= cosine >= MIN_COSINE
    return kept


def _to_encode(text: str) -> str:
    # As bare words, Chinese would have a space after every character.
    return text if is_unspaced(text) else bare(text)


def _names_subject(answer: Answer) -> bool:
    language, own = answer.item.language, words(bare(answer.item.subject))
    if language == "ru":
        # The last letter of a short word is often its ending.
        stems = tuple(word[:-1][:_STEM_LETTERS] for word in own if len(word) > 3)
        return any(word.startswith(stems) for word in words(bare(answer.text)))
    keywords = _keywords(answer.item.subject, language)
    return any(has_word(answer.text, keyword, language) for keyword in keywords)


def _keywords(subject: str, language: str) -> list[str]:
    own = words(subject)
    if language == "en":
        return [word for word in content_words(subject) if len(word) > 2]
    if is_unspaced(subject):
        # Most Chinese words have two characters.
        return list(map(" ".join, ngrams(own, 2))) or own
    shortest = _MIN_KEYWORD_LETTERS if len(own) > _MOST_TOPIC_WORDS else 4
    return [word for word in own if len(word) >= shortest or len(own) == 1]
