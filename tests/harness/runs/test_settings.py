import pytest

from witbench.harness.errors import UserError
from witbench.harness.runs.settings import parse_settings


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("3", 3),
        ("2e-5", 2e-5),
        ("false", False),
        ('["a", "b"]', ["a", "b"]),
        ('"3"', "3"),
        ("org/model", "org/model"),
        ("a=b", "a=b"),
        ("", ""),
    ],
)
def test_values_are_toml_or_else_text(written, value):
    assert parse_settings([f"key ={written}"]) == {"key": value}


def test_no_settings():
    assert parse_settings(None) == {}


@pytest.mark.parametrize("pair", ["epochs", "=3"])
def test_a_setting_needs_a_key_and_a_value(pair):
    with pytest.raises(UserError, match="key=value"):
        parse_settings([pair])
