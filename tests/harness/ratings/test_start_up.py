import subprocess
import sys


def test_ratings_are_imported_and_reported_without_loading_inspect(home, write_csv):
    rows = [
        {"system": system, "text": f"Line {n} by {system}.", "rater": rater, "rating": 1 + n}
        for system in ("zebra", "aardvark")
        for n in range(4)
        for rater in "ab"
    ]
    script = (
        "import sys; from witbench.harness.commands.cli import main; status = main(sys.argv[1:]); "
        "sys.exit(status + 10 * ('inspect_ai' in sys.modules))"
    )
    for command in (["import", write_csv(rows, "rated.csv"), "--scale", "1-5"], ["report"]):
        line = [sys.executable, "-c", script, "ratings", *command, "--study", "made-up"]
        done = subprocess.run(line, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert "zebra" in done.stdout
