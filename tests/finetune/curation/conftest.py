import pytest

from witbench.harness.tables import read_table


@pytest.fixture
def rows_of(home):
    return lambda name: read_table(home / name, ("id",), ("cluster",)).rows


@pytest.fixture
def write_jokes(write_csv):
    return lambda texts, name="jokes.csv": write_csv([{"text": text} for text in texts], name)
