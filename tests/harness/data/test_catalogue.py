import hashlib
import socket
import subprocess
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from witbench.harness.data.catalogue import CORPORA, Corpus, find_corpus
from witbench.harness.data.downloads import fetch
from witbench.harness.errors import UserError

CONTENT = "text\r\nOù est le chat ? Là.\r\n".encode()


@pytest.fixture
def corpus(home, monkeypatch):
    """Served from the loopback interface, and not yet downloaded."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (home / "served.csv").write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=home)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/served.csv"
        yield Corpus(
            "toy", "", "", "toy/a.csv", url, f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"
        )
        server.shutdown()


def test_a_corpus_is_downloaded_once(home, corpus):
    assert fetch(corpus) == home / "corpora" / "toy" / "a.csv"
    (home / "served.csv").unlink()
    assert fetch(corpus).read_bytes() == CONTENT


def test_blob_checksums_are_gits(corpus):
    blob = subprocess.check_output(["git", "hash-object", "--stdin"], input=CONTENT).decode()
    assert fetch(replace(corpus, checksum=f"git:{blob.strip()}")).read_bytes() == CONTENT


@pytest.mark.parametrize("checksum", ["sha256:00", "git:00"])
def test_a_wrong_download_is_not_kept(corpus, checksum):
    with pytest.raises(UserError, match="did not match its checksum"):
        fetch(replace(corpus, checksum=checksum))
    assert not corpus.path.exists()


def test_a_changed_file_is_refused_but_not_overwritten(corpus):
    fetch(corpus).write_text("mine")
    with pytest.raises(UserError, match="not the pinned toy file"):
        fetch(corpus)
    assert corpus.path.read_text() == "mine"


def test_a_failed_download_says_which_file_goes_where(corpus):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for url in (f"http://127.0.0.1:{deaf.getsockname()[1]}/a.csv", f"{corpus.url}.gone"):
            with pytest.raises(UserError) as refusal:
                fetch(replace(corpus, url=url))
            assert f"Save {url} as {corpus.path}" in str(refusal.value)
    assert not corpus.path.exists()


def test_corpora_are_found_by_name():
    assert find_corpus("colbert") is CORPORA["colbert"]
    with pytest.raises(UserError, match=r"Choose from:.*colbert"):
        find_corpus("colbret")
