"""Two replayed systems to rate. Every rating in these tests is made up."""

import csv
import json
import shutil
import signal

import pytest

HTML = '<img src=x onerror="document.title=1"> <b>good</b> & <script>document.title=1</script>'


@pytest.fixture(scope="session")
def made_once():
    return {}


@pytest.fixture
def replay(evaluate, write_csv, starter_rows):
    def run(name, outputs, **settings):
        rows = [{"id": r["id"], "output": o} for r, o in zip(starter_rows, outputs, strict=False)]
        file = write_csv(rows, f"{name}-outputs.csv")
        return evaluate(f"replay/{name}", model_args={"file": file}, **settings).location

    return run


@pytest.fixture
def logs(home, replay, made_once):
    """`zebra` writes texts that hold "good", and `aardvark` texts that hold "poor"."""
    if not made_once:
        good = [HTML, "=1+1 is good.", "- Алло, это good?", "Très good, où ça ?"]
        replay("zebra", good + [f"A good line, number {n}." for n in range(4)])
        replay("aardvark", [f"A poor line, number {n}." for n in range(8)])
        made_once["logs"] = shutil.copytree(home / "logs", home / "pristine")
    return shutil.copytree(made_once["logs"], home / "logs", dirs_exist_ok=True)


@pytest.fixture
def ratings(witbench):
    """Runs a `witbench ratings` command that must succeed."""

    def run(*arguments):
        status, out, err = witbench("ratings", *arguments)
        assert status == 0, err
        return out

    return run


@pytest.fixture
def refusal(witbench):
    def run(*arguments):
        status, _, err = witbench("ratings", *arguments)
        assert status == 2
        return err

    return run


@pytest.fixture
def report(ratings):
    return lambda *arguments: json.loads(ratings("report", *arguments, "--json"))


@pytest.fixture
def table(home):
    """Saves rows as a spreadsheet would."""

    def save(name, rows, delimiter=",", encoding="utf-8"):
        if name.endswith(".xlsx"):
            import openpyxl

            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(home / name)
        else:
            with (home / name).open("w", encoding=encoding, errors="replace", newline="") as file:
                csv.writer(file, delimiter=delimiter).writerows(rows)
        return home / name

    return save


@pytest.fixture
def start_page(command):
    """Starts `witbench ratings serve` on a free loopback port: its process and its link."""
    processes = []

    def start(*arguments):
        processes.append(
            command("witbench", "ratings", "serve", "--port", 0, *arguments, wait=False)
        )
        said = []
        for line in processes[-1].stdout:
            if line.startswith("http://"):
                return processes[-1], line.strip()
            said.append(line)
        raise AssertionError("".join(said))

    yield start
    for process in processes:
        process.send_signal(signal.SIGKILL)
        process.communicate()
