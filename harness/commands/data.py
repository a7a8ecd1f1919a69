"""`witbench data`."""

import json

from cyclopts import App

from witbench.harness import workspace
from witbench.harness.data import catalogue, downloads
from witbench.harness.terminal import JsonFlag, tell

# By name, because `harness` imports nothing from the layers above it.
_CURATION = {
    "curate": "Merge and filter jokes: duplicates, length, toxicity, sensitive topics.",
    "topics": "Cluster jokes into topics that you can correct.",
}

app = App(name="data")
for _name, _help in _CURATION.items():
    app.command(f"witbench.finetune.curation.{_name}:{_name}", name=_name, help=_help)


@app.command(name="list")
def list_corpora(*, as_json: JsonFlag = False) -> None:
    """List the corpora, and say which are on this machine."""
    corpora = [
        {"name": c.name, "present": c.is_here, "about": c.about, "credit": c.credit}
        | {"path": str(c.path), "url": c.url}
        for c in catalogue.CORPORA.values()
    ]
    if as_json:
        print(json.dumps({"corpora": corpora}, indent=1))
        return
    # Only here, so that the other `data` commands start without pandas.
    from witbench.harness.tables.writing import as_text, table

    listed = table(corpora).assign(here=["yes" if c["present"] else "no" for c in corpora])
    print(as_text([listed[["name", "here", "about", "credit"]]]), end="")
    tell(f"Corpora are kept in {workspace.corpora()}. Set WITBENCH_DATA to move them.")


@app.command
def fetch(*names: str) -> None:
    """Download corpora from their pinned addresses, and check them.

    Args:
        names: The default is all of them.
    """
    for corpus in [catalogue.find_corpus(name) for name in names or catalogue.CORPORA]:
        print(f"{corpus.name}: {downloads.fetch(corpus)}")
