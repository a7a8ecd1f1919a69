import asyncio
import json
import re
import shutil
import subprocess

import aiohttp
import pytest


class Firefox:
    """One tab, driven by WebDriver BiDi. Playwright needs commands that Firefox ESR lacks."""

    def __init__(self, runner, socket):
        self._runner, self._socket, self._tab = runner, socket, {}
        self.send("session.new", capabilities={})
        self._tab = {"context": self.send("browsingContext.create", type="tab")["context"]}

    def send(self, method, **parameters):
        self._runner.run(
            self._socket.send_json({"id": 1, "method": method, "params": self._tab | parameters})
        )
        reply = self._runner.run(self._socket.receive_json(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, url):
        self.send("browsingContext.navigate", url=url, wait="complete")

    def go_back(self):
        self.send("browsingContext.traverseHistory", delta=-1)
        while self.evaluate("document.readyState") != "complete":
            pass

    def set_viewport_size(self, size):
        self.send("browsingContext.setViewport", viewport=size)

    def evaluate(self, expression):
        script = f"Promise.resolve({expression}).then((value) => JSON.stringify(value ?? null))"
        found = self.send("script.evaluate", expression=script, target=self._tab, awaitPromise=True)
        assert found["type"] == "success", found
        return json.loads(found["result"]["value"])


@pytest.fixture
def firefox(tmp_path):
    """The system's Firefox, with those methods of a Playwright page that the tests use."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("install Firefox")
    (profile := tmp_path / "firefox").mkdir()
    (profile / "user.js").write_text('user_pref("network.dns.disabled", true);')
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]

    async def connect(url):
        session = aiohttp.ClientSession()
        return session, await session.ws_connect(f"{url}/session")

    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process,
        asyncio.Runner() as runner,
    ):
        try:
            url = next(found[0] for line in process.stderr if (found := re.search(r"ws:\S+", line)))
            session, socket = runner.run(connect(url))
            yield Firefox(runner, socket)
            runner.run(session.close())
        finally:
            process.terminate()
