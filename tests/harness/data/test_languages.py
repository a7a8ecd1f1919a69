import pytest

from witbench.harness.data.languages.dictionaries import has_word
from witbench.harness.data.languages.identifying import other_language
from witbench.harness.data.languages.names import language_code


@pytest.mark.parametrize(
    ("language", "word", "holding", "lacking"),
    [
        ("en", "mouse", "Two MICE!", "A mousse."),
        ("en", "cat", "The cat's dish", "A catalogue"),
        ("en", "build", "I am building it", "A guild"),
        ("en", "shake", "He shook it", "A shark"),
        ("en", "ice cream", "Two ice-creams", "Cream on ice"),
        ("es", "lápiz", "Dos lápices", "Un tapiz"),
        ("es", "comer", "Ayer comí", "Tan alto como tú"),
        ("zh", "香蕉", "我买了香蕉。", "很香的芭蕉"),
        ("ko", "고양이", "고양이가 잔다", "강아지가 잔다"),
    ],
)
def test_a_word_counts_in_any_inflection(language, word, holding, lacking):
    assert has_word(holding, word, language) and not has_word(lacking, word, language)


@pytest.mark.parametrize(
    ("expected", "texts", "found"),
    [
        ("en", "pizza|sushi|karaoke|yoga|tango|siesta|espresso|paella", None),
        ("en", "Los Angeles|San Francisco|Las Vegas|El Paso|Santa Fe", None),
        ("en", "taxes", None),
        ("en", "42|1984", None),
        ("ru", "iPhone|Windows", None),
        ("zh", "便宜的 Android 平板|老闆說我很有潛力", None),
        ("en", "gatos|impuestos|lunes|la suegra|fútbol", "es"),
        ("en", "рыбалка", "ru"),
        ("es", "猫|咖啡", "zh"),
        ("ru", "fishing|cats|taxes|weddings|dentists", "en"),
    ],
)
def test_only_data_that_is_clearly_foreign_is_named(expected, texts, found):
    assert other_language(texts.split("|"), expected) == found


def test_a_language_goes_by_code_or_name():
    assert list(map(language_code, ["ES", "Chinese", "False"])) == ["es", "zh", "no"]
