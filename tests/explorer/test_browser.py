"""The explorer as its user meets it, in Chromium at a laptop's width."""

import http.client
import io
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
from helpers import cli, write

import mousesim as ms

playwright = pytest.importorskip("playwright.sync_api")
pytest.importorskip("nicegui")

PLUGIN = """
from pydantic import Field
from mousesim import Mechanism

class Leaning(Mechanism):
    push: float = Field(0.0, ge=0, le=4, description="Toward the <b>right</b> (logits)")

    def on_logits(self, logits, rng):
        logits[{}] += self.push
"""
SCENARIO = """
extends: q-learning
plugins: [leaning.py]
protocol: [{name: test, sessions: 4, trials: 200}]
cohort: [{name: mice, size: 3}]
"""


@pytest.fixture
def address():
    write("leaning.py", PLUGIN.format(1))
    ms.run(write("mine.yaml", SCENARIO), "real", seed=5)
    line = [sys.executable, "-m", "mousesim", "explore", "mine.yaml", "--data", "real"]
    with subprocess.Popen([*line, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 0
        finally:
            server.kill()


@pytest.fixture
def page(address):
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=path).new_page()
        page.set_viewport_size({"width": 1366, "height": 768})
        page.set_default_timeout(90_000)
        faults, own = [], (address, "data:", "blob:")
        page.on("pageerror", faults.append)
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page.goto(address)
        yield page
        assert not faults


def status(address, path="/", **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc, timeout=30)
    connection.request("GET", path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    return connection.getresponse().status


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return Path(download.value.path()).read_text()


def settled(page, figure, kind="csv"):
    own = page.locator(f"[data-figure={figure}]:not(.stale)")
    return downloaded(page, own.get_by_role("button", name=kind))


def rightward(page, group):
    """From the table under the figures, once it is of all the mice."""
    heading = page.get_by_role("columnheader", name=f"{group} (n = 3)", exact=True)
    column = heading.evaluate("cell => cell.cellIndex")
    row = page.get_by_role("row").filter(has_text="Rightward (%)")
    return float(row.get_by_role("cell").nth(column).inner_text().split()[0])


def test_from_a_plugin_to_a_saved_scenario_and_a_fit(page, address):
    socket = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec_WebSocket_Version": "13"}
    socket["Sec_WebSocket_Key"] = "AAAAAAAAAAAAAAAAAAAAAA=="
    path = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
    assert status(address, path, Origin=address, **socket) == 101
    assert status(address, path, Origin="http://example.invalid", **socket) == 403
    assert status(address, Host="example.invalid") == 403
    assert status(address, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="iframe") == 403

    before = rightward(page, "mine")
    assert "<text" in settled(page, "matching", "svg")
    page.get_by_role("button", name="Pin").click()
    page.get_by_label("Add a mechanism").click()
    page.get_by_role("option", name="Leaning").click()
    page.get_by_text("Toward the <b>right</b> (logits)").wait_for()

    def after(change):
        rightward(page, "mine, changed")
        image = page.locator("[data-figure=matching] img")
        shown = image.get_attribute("src")
        change()
        playwright.expect(image).not_to_have_attribute("src", shown, timeout=90_000)
        return rightward(page, "mine, changed")

    slider = page.locator("[data-parameter=push] .q-slider")
    assert after(slider.click) > before + 10  # to its middle
    assert rightward(page, "mine, pinned") == before
    write("leaning.py", PLUGIN.format("1]]"))
    playwright.expect(page.get_by_role("alert")).to_contain_text("leaning.py, line 8")
    assert after(lambda: write("leaning.py", PLUGIN.format(0))) < before - 10
    assert page.evaluate("document.documentElement.scrollWidth") <= 1366

    text = downloaded(page, page.get_by_role("button", name="Save scenario"))
    again = ms.run(write("elsewhere/saved.yaml", text), "again")
    shares = 100 * (again.trials.choice == 1).groupby(again.trials.mouse).mean()
    assert shares.mean() == pytest.approx(rightward(page, "mine, changed"), abs=0.051)

    page.get_by_role("tab", name="One trial").click()
    page.get_by_text(re.compile("^Trial 1: ")).wait_for()
    page.get_by_label("Later").click()
    choice = again.trials.query("mouse == 'mice-001' and session == 4").choice.iloc[1]
    page.get_by_text(re.compile(f"^Trial 2: .*choice {choice},")).wait_for()

    page.get_by_role("tab", name="Fit a mouse").click()
    page.get_by_role("button", name="Fit", exact=True).click()
    assert len(pd.read_csv(io.StringIO(settled(page, "latent")))) == 800
    page.get_by_role("cell", name="history-glm").wait_for()
    assert "Twins" in settled(page, "profiles", "svg")


def test_mistakes_are_found_before_anything_is_served(capsys):
    write("bad.yaml", "extends: paper\nmouse: {sensor: {nois: 1}}")
    assert "bad.yaml, line 2" in cli(capsys, "explore", "bad.yaml")[2]
    assert "port 99999 cannot be used" in cli(capsys, "explore", "paper", "--port", "99999")[2]
