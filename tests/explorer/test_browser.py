"""The explorer as its user meets it, in Chromium at a laptop's width."""

import contextlib
import http.client
import io
import json
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import psutil
import pytest
from helpers import cli, command, small, write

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


@contextlib.contextmanager
def exploring(*arguments):
    """The page, and the process that serves it."""
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("there is no Chromium")
    line = command("explore", *arguments, "--no-browser")
    with (
        subprocess.Popen(
            line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as server,
        playwright.sync_playwright() as driver,
    ):
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            page = driver.chromium.launch(executable_path=path).new_page()
            page.set_viewport_size({"width": 1366, "height": 768})
            page.set_default_timeout(90_000)
            faults, own = [], (address, "data:", "blob:")
            page.on("pageerror", faults.append)
            page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
            page.goto(address)
            yield page, psutil.Process(server.pid)
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=30)[0]
            assert server.returncode == 0 and not faults
        finally:
            server.kill()


@pytest.fixture
def page():
    write("leaning.py", PLUGIN.format(1))
    ms.run(write("mine.yaml", SCENARIO), "real", seed=5)
    with exploring("mine.yaml", "--data", "real") as (page, _):
        yield page


def expect(locator):
    playwright.expect.set_options(timeout=60_000)
    return playwright.expect(locator)


def enter(box, text):
    box.fill(text)
    box.press("Enter")


def section(page, name):
    page.locator(f"[data-part='{name}']").get_by_text(name, exact=True).first.click()
    return page.locator(f"[data-part='{name}']")


def add(page, name):
    page.get_by_label("Add a mechanism").click()
    page.get_by_role("option", name=name, exact=True).click()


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


def test_from_a_plugin_to_a_saved_scenario_and_a_fit(page):
    address = page.url.rstrip("/")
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
    add(page, "Leaning")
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


@pytest.mark.slow
def test_the_controls_show_what_is_in_use_and_outlast_a_reload(page):
    alert, seed = page.get_by_role("alert"), page.get_by_label("seed")
    before = seed.input_value()
    enter(seed, "-3")
    expect(alert).to_contain_text("That change was not made")
    expect(seed).to_have_value(before)
    sessions = section(page, "phase test").get_by_label("sessions")
    for typed, used in [("0", "4"), ("2.6", "3")]:
        enter(sessions, typed)
        expect(sessions).to_have_value(used)
    pairs = page.locator("[data-part='phase test'] input[type=text]:not([role])").last
    before = pairs.input_value()
    enter(pairs, "[2, oops")
    expect(pairs).to_have_value(before)

    add(page, "Leaning")
    enter(page.get_by_label("push"), "1.5")
    expect(page.locator("[data-parameter=push]").get_by_label("Undo")).to_be_visible()
    add(page, "ChoiceTrace")
    page.get_by_label("Switch leaning").click()
    expect(page.locator("[data-part=leaning]")).to_contain_text("off")
    page.get_by_label("Switch leaning").click()
    rightward(page, "mine, changed")
    page.get_by_role("button", name="Pin").click()
    expect(page.get_by_text("Pinned: ")).to_contain_text("leaning.push = 1.5")

    page.reload()
    expect(page.locator("[data-part=leaning]").get_by_text("changed")).to_be_visible()
    expect(page.locator("[data-part=policy]").get_by_text("changed")).to_be_hidden()
    parts = page.locator("[data-part]").evaluate_all("all => all.map(one => one.dataset.part)")
    assert parts[6:8] == ["leaning", "choice_trace"]
    write("leaning.py", PLUGIN.format(1).replace("push", "shove"))
    expect(page.get_by_text("Dropped")).to_contain_text("leaning.push = 1.5")
    enter(section(page, "leaning").get_by_label("shove"), "2")
    expect(page.locator("[data-parameter=shove]").get_by_label("Undo")).to_be_visible()
    expect(page.locator(".fault")).to_be_hidden()

    page.set_viewport_size({"width": 680, "height": 768})
    expect(page.get_by_label("Add a mechanism")).not_to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    page.get_by_role("tab", name="One trial").click()
    page.get_by_text("Session 3 of 3").wait_for()
    enter(box := page.get_by_label("Session", exact=True).first, "2")
    page.get_by_text("Session 2 of 3").wait_for()
    box.fill("")
    page.get_by_text("Session 3 of 3").wait_for()
    expect(box).to_have_value("")
    page.get_by_label("Controls").click()
    expect(page.get_by_label("Add a mechanism")).to_be_in_viewport()


@pytest.mark.slow
def test_a_fit_seeks_along_the_slider_and_is_marked_once_it_is_old():
    write(
        "plain.yaml",
        SCENARIO.replace(
            "q-learning", "q-learning\nmouse: {policy: {rate: 0.6, beta: 4, bias: 0}}"
        ).replace("plugins: [leaning.py]", ""),
    )
    truth = {"mechanisms.trace": {"type": "ChoiceTrace", "weight": 2}, "protocol.test.trials": 600}
    ms.run("plain.yaml", "real", overrides=truth, seed=5)
    with exploring("plain.yaml", "--data", "real") as (page, _):
        page.get_by_role("tab", name="Fit a mouse").click()
        fit = page.get_by_role("button", name="Fit", exact=True)
        fit.click()
        expect(page.get_by_role("alert")).to_contain_text("Tick “fit” beside a parameter")
        add(page, "ChoiceTrace")
        weight = page.locator("[data-parameter=weight]")
        enter(weight.get_by_label("weight"), "0.18")
        weight.get_by_role("checkbox").click()
        expect(weight).to_contain_text("A fit seeks it from -4 to 4.")
        text = downloaded(page, page.get_by_role("button", name="Save scenario"))
        assert re.search(r"free: \[-4(\.0)?, 4(\.0)?\]", text)
        fit.click()
        row = page.get_by_role("row").filter(has_text="choice_trace.weight")
        _, low, high = map(float, re.findall(r"\d+\.\d+", row.inner_text()))
        assert 1.4 < low < 2 < high < 2.6 and "bound" not in row.inner_text()
        assert row.bounding_box()["y"] < page.locator("[data-figure=profiles]").bounding_box()["y"]

        page.get_by_label("Real mouse").click()
        page.get_by_role("option", name="mice-002").click()
        expect(page.get_by_text("This fit is old")).to_be_visible()
        expect(page.locator(".numbers.stale")).to_contain_text("Fitted to mice-001")
        expect(page.locator("[data-figure=profiles].stale")).to_be_visible()

        bounded = "\n  mechanisms: {trace: {type: ChoiceTrace, weight: {free: [0, 0.5]}}}"
        page.get_by_label("Remove choice_trace").click()
        write(
            "plain.yaml",
            Path("plain.yaml")
            .read_text()
            .replace(
                "{policy: {rate: 0.6, beta: 4, bias: 0}}",
                "\n  policy: {rate: 0.6, beta: 4, bias: 0}" + bounded,
            ),
        )
        page.locator("[data-part=trace]").wait_for()
        fit.click()
        expect(page.get_by_role("row").filter(has_text="trace.weight")).to_contain_text(
            "at a bound"
        )
        enter(page.get_by_label("Effort"), "500")
        fit.click()
        expect(page.get_by_role("alert")).to_contain_text("“Effort” must be")


@pytest.mark.slow
def test_a_noisy_fit_stops_within_seconds():
    scenario = small(300, 2, cohort=[{"name": "mice", "size": 1}])
    scenario["mouse"]["sensor"] = {"noise": {"value": 1, "free": [0.1, 3]}}
    ms.run(write("noisy.yaml", json.dumps(scenario)), "real")
    with exploring("noisy.yaml", "--data", "real") as (page, server):
        page.get_by_role("tab", name="Fit a mouse").click()
        enter(page.get_by_label("Effort"), "20")  # which would take many minutes
        page.get_by_role("button", name="Fit", exact=True).click()
        stop, at_work = page.get_by_role("button", name="Stop"), []
        while not at_work:
            expect(stop).to_be_visible()
            page.wait_for_timeout(200)
            at_work = [child for child in server.children() if child.cpu_times().user > 10]
        asked = time.monotonic()
        stop.click()
        page.get_by_role("button", name="Fit", exact=True).wait_for()
        assert time.monotonic() - asked < 5 and not at_work[0].is_running()
        expect(page.locator(".fault")).to_be_hidden()
        assert not page.get_by_role("row").filter(has_text="sensor.noise").count()


def test_mistakes_are_found_before_anything_is_served(capsys):
    write("bad.yaml", "extends: paper\nmouse: {sensor: {nois: 1}}")
    assert "bad.yaml, line 2" in cli(capsys, "explore", "bad.yaml")[2]
    assert "port 99999 cannot be used" in cli(capsys, "explore", "paper", "--port", "99999")[2]
