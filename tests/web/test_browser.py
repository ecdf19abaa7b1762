"""The page in real Chromium, against the real daemon. Screenshots land in each test's folder."""

import os
import shutil
import signal

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.waiting import PATIENCE, free_port, until
from tests.web.support import MARKUP, TOKEN, go_red, ranger, serving

pytestmark = pytest.mark.full

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1440, "height": 900}
FLAGS = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Chromium is needed: sudo apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the content policy or a request to another host."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
        assert faults == []


@pytest.fixture
def running(site, wire):
    wire.measure(1.5)
    site.configure(ranger(wire)).start().wait_for_point("north", level="normal")
    return site


@pytest.mark.parametrize(
    ("screen", "language", "red", "button"),
    [
        (PHONE, "zh", "红色预警：北坡", "确认告警"),
        (DESKTOP, "en", "Warning level red: north slope", "Acknowledge"),
    ],
    ids=["phone", "desktop"],
)
def test_from_red_to_acknowledged(page, running, wire, tmp_path, screen, language, red, button):
    page.set_viewport_size(screen)
    with serving(running) as server:
        page.goto(f"{server.url}?lang={language}")
        expect(page.locator("#headline.normal")).to_be_visible()
        expect(page.locator("#offline")).to_be_hidden()

        alert = go_red(running, wire)
        expect(page.locator("#headline b")).to_have_text(red)
        expect(page.locator(".chart.distance .limit.red")).to_be_attached()
        acknowledge = page.locator("#alerts").get_by_role("button", name=button)
        expect(acknowledge).to_be_in_viewport(ratio=1)
        assert acknowledge.bounding_box()["height"] >= 56
        assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
        page.screenshot(path=tmp_path / "red.png", full_page=True)

        acknowledge.click()
        page.locator("#ack [name=by]").fill("李工")
        page.locator("#ack [name=why]").fill(MARKUP)
        page.locator("#ack").get_by_role("button", name=button).click()
        expect(page.locator(".seen")).to_contain_text("李工")
        expect(page.locator(".seen q")).to_have_text(MARKUP)
        expect(acknowledge).to_have_count(0)
        expect(page.locator("#headline.red")).to_be_visible()
        page.screenshot(path=tmp_path / "acknowledged.png", full_page=True)

    [stored] = (each for each in running.status()["alerts"] if each["id"] == alert["id"])
    assert (stored["state"], stored["by"]) == ("acknowledged", "李工")


def test_it_never_looks_live_without_its_server_and_its_daemon(page, running):
    def expect_not_live(why):
        expect(page.locator("#offline")).to_contain_text(why)
        expect(page.locator("#offline")).to_be_in_viewport()
        expect(page.locator("#headline")).to_be_hidden()
        expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
        assert page.title().startswith("NOT LIVE")

    def expect_live():
        expect(page.locator("#headline")).to_be_visible()
        expect(page.locator("#offline")).to_be_hidden()

    port = ("--port", str(free_port()))
    with serving(running, *port) as server:
        page.goto(server.url)
        expect_live()
        os.kill(server.pid, signal.SIGSTOP)
        expect_not_live("does not answer")
        os.kill(server.pid, signal.SIGCONT)
        expect_live()
    expect_not_live("Last heard at")
    with serving(running, *port):
        expect_live()
        running.stop()
        expect_not_live("The daemon is not running")


def test_token_then_chat_with_thumbs(page, running, wire):
    (running.folder / "token").write_text(TOKEN)
    running.configure(ranger(wire) + '[web]\ntoken_file = "token"')
    until(lambda: running.status()["assistant"]["state"] in ("ready", "degraded"), running.log)
    with serving(running) as server:
        page.goto(server.url)
        page.get_by_label("Access token").fill(TOKEN)
        page.keyboard.press("Enter")
        for question in ("What is the distance at the north slope now?", MARKUP):
            page.get_by_label("Your question").fill(question)
            page.get_by_role("button", name="Ask").click()
        assert TOKEN not in page.url
        expect(page.locator(".answer[data-id]")).to_have_count(2)
        expect(page.locator(".answer").first).to_contain_text("1.5")
        expect(page.locator(".question").last).to_have_text(MARKUP)
        expect(page.locator("#talk img")).to_have_count(0)

        for line, name in ((0, "Good answer"), (1, "Bad answer")):
            thumb = page.get_by_role("button", name=name).nth(line)
            thumb.click()
            expect(thumb).to_have_attribute("aria-pressed", "true")
    feedback = next(running.state_dir.rglob("feedback.jsonl")).read_text("utf-8").splitlines()
    assert ('"good"' in feedback[0], '"bad"' in feedback[1]) == (True, True)
