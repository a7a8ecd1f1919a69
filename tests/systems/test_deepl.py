import json
import threading

import deepl
import pytest
from inspect_ai.model import get_model

from witbench.harness.inspect_glue import FatalError
from witbench.harness.runs.logs import read_run

KEY = "secret-key-123"


class Service:
    """DeepL's translate endpoint, with its documented limits."""

    def __init__(self):
        self.billed, self.sizes, self.faults, self.quota = [], [], [], 10**6

    def __call__(self, headers, body):
        texts = json.loads(body)["text"]
        if headers["Authorization"] != f"DeepL-Auth-Key {KEY}":
            return 403, {"message": f"Wrong key: {headers['Authorization']}"}
        if len(body) > 128 * 1024 or len(texts) > 50:
            return 413, {}
        if self.faults:
            return self.faults.pop(), {}
        if len(self.billed) + len(texts) > self.quota:
            return 456, {"message": "Quota exceeded"}
        self.billed += texts
        self.sizes.append(len(texts))
        target = json.loads(body)["target_lang"]
        translations = [
            {"text": f"{target} {t}", "detected_source_language": "EN", "billed_characters": len(t)}
            for t in texts
        ]
        return 200, {"translations": translations}


@pytest.fixture
def service(serve, monkeypatch):
    service = Service()
    monkeypatch.setenv("DEEPL_SERVER_URL", serve(service))
    monkeypatch.setenv("DEEPL_AUTH_KEY", KEY)
    monkeypatch.setattr(deepl.http_client._BackoffTimer, "BACKOFF_INITIAL", 0.001)
    return service


def test_it_batches_counts_and_says_where_it_ran(
    service, translate, everything_stored, monkeypatch
):
    threads, call = set(), deepl.DeepLClient.translate_text

    def spy(*arguments, **options):
        threads.add(threading.current_thread())
        return call(*arguments, **options)

    monkeypatch.setattr(deepl.DeepLClient, "translate_text", spy)
    service.faults = [429, 503]
    log = translate("deepl/default", limit=120, options={"language": "es"})
    sources = [sample.metadata["witbench"]["plain"] for sample in log.samples]
    assert [sample.output.completion for sample in log.samples] == [f"ES {s}" for s in sources]
    assert max(service.sizes) == 50
    assert threading.main_thread() not in threads
    run = read_run(log.location)
    assert run.characters == sum(map(len, service.billed))
    assert run.system.name == "deepl/default (at 127.0.0.1)"
    assert KEY not in everything_stored()


def test_escaped_letters_count_towards_the_size_limit(service, translate, write_csv):
    rows = [{"en": f"{n} {'é' * 5000}"} for n in range(9)] + [{"en": "é" * 30_000}]
    log = translate("deepl/default", options={"data": write_csv(rows, "long.csv")})
    assert (len(service.billed), max(service.sizes)) == (9, 4)
    assert read_run(log.location).failures == {"error": 1}


def test_a_spent_quota_stops_and_a_rerun_pays_only_for_the_rest(service, translate):
    service.quota = 60
    assert "quota is spent" in translate("deepl/default", limit=120).error.message
    assert service.billed
    service.quota = 120
    assert translate("deepl/default", limit=120).status == "success"
    assert len(service.billed) == len(set(service.billed)) == 120


@pytest.mark.parametrize(("status", "message"), [(429, "rate-limiting"), (500, "HTTP 500")])
def test_retries_are_bounded(service, translate, status, message):
    service.faults = [status] * 100
    assert message in translate("deepl/default", limit=3).error.message
    assert len(service.faults) == 100 - 6


def test_a_wrong_or_missing_key_gets_one_message(
    service, translate, monkeypatch, everything_stored
):
    monkeypatch.setenv("DEEPL_AUTH_KEY", "wrong-key-456")
    assert "did not accept the key" in translate("deepl/default", limit=3).error.message
    assert "wrong-key-456" not in everything_stored()
    monkeypatch.delenv("DEEPL_AUTH_KEY")
    with pytest.raises(FatalError, match="Set DEEPL_AUTH_KEY"):
        get_model("deepl/default", memoize=False)


def test_what_it_cannot_do_is_refused(service, translate, evaluate):
    assert "only translates" in evaluate("deepl/default").error.message
    assert "temperature" in translate("deepl/default", limit=1, temperature=0.5).error.message
    assert "three steps" in translate("deepl/default", solver="witbench/three_step").error.message
    assert not service.billed


def test_a_comparison_asks_it_anew(service, witbench):
    given = ["--task", "wordplay", "-T", "scorers=bleu", "--limit", 2]
    for billed in (2, 4):
        assert witbench("compare", "control/echo", "deepl/default", *given)[0] == 0
        assert len(service.billed) == billed


def test_it_is_logged_as_reading_the_source_and_refuses_a_prompt(service, translate):
    assert [
        sample.input for sample in translate("deepl/default", limit=1).samples
    ] == service.billed
    log = translate("deepl/default", options={"shots": 1}, limit=1)
    assert "Leave out `prompt` and `shots`" in log.error.message
