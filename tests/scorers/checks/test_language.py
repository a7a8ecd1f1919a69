import pytest

from witbench.scorers.checks.language import is_in


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("A gnocchi-nocchi joke!", True),
        ("Because it had too many problems of its own.", True),
        ("Parce qu'il n'avait plus du tout de farine dans sa boulangerie.", False),
        ("Потому что.", False),
        ("?!", False),
    ],
)
def test_language(text, english):
    assert is_in("en", text) == english
