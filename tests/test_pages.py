"""Every panel in the book, moved in a real browser. `make test-pages` runs these."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from jupyterlab_driver import QUIET, running_notebook, serving
from kernels import own_sockets
from playwright.sync_api import expect, sync_playwright
from support import ROOT, missing, program

pytestmark = pytest.mark.pages
CHAPTERS = sorted(
    path.stem for path in ROOT.glob("nbs/book/[0-8]*.ipynb")
)  # the rest are appendices


def chromium():
    return program("chromium", "chromium-browser", "google-chrome")


def panels_in(chapter):
    count = (ROOT / f"nbs/book/{chapter}.ipynb").read_text(encoding="utf-8").count('"<controls: ')
    assert count, "every chapter has something to play with"
    return count


@pytest.fixture
def site():
    """A phone-sized browser page, and the address of the built site on loopback."""
    if not (ROOT / "_site").is_dir():
        missing("there is no _site; run `make docs`")
    files = partial(SimpleHTTPRequestHandler, directory=ROOT / "_site")
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=chromium(), args=QUIET)
        yield (
            browser.new_page(viewport={"width": 390, "height": 800}),
            f"http://127.0.0.1:{server.server_port}",
        )
        browser.close()
        server.shutdown()


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_controls_move_on_the_built_site(site, chapter):
    page, address = site
    page.goto(f"{address}/book/{chapter[3:]}.html")  # nbdev drops the number
    expect(page.locator(".frames")).to_have_count(panels_in(chapter))
    for panel in page.locator(".frames").all():
        picture = panel.locator("img")
        seen = {picture.evaluate("img => img.src")}
        for control in panel.locator("input, select").all():
            for key in (
                ["Space"] if control.get_attribute("type") == "checkbox" else ["Home", "End"]
            ):
                control.press(key)
                seen.add(picture.evaluate("async img => (await img.decode(), img.src)"))
        assert len(seen) > 1
    assert not page.locator(".math:not(:has(.katex)), .katex-error").count()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_search_finds_a_public_name(site):
    page, address = site
    page.goto(f"{address}/index.html")
    page.keyboard.press("/")
    page.keyboard.type("learn_structure")
    expect(page.locator(".aa-Panel")).to_contain_text("Reference")


# JupyterLab draws only the cells near the window, unless it is told otherwise.
ALL_CELLS = '{"windowingMode": "none"}'
STATE = "panel => panel.querySelector('img.widget-image').src + panel.querySelector('.widget-html').innerText"


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_controls_move_in_jupyterlab(chapter, tmp_path, monkeypatch):
    settings = tmp_path / "settings/@jupyterlab/notebook-extension/tracker.jupyterlab-settings"
    settings.parent.mkdir(parents=True)
    settings.write_text(ALL_CELLS)
    monkeypatch.setenv("JUPYTERLAB_SETTINGS_DIR", str(tmp_path / "settings"))
    with (
        serving(program("mrfnb"), tmp_path / "book", tmp_path, **own_sockets()) as url,
        running_notebook(url.replace("index.ipynb", f"book/{chapter}.ipynb"), chromium()) as page,
    ):
        panels = page.locator(".widget-vbox:has(img.widget-image)")
        expect(panels).to_have_count(panels_in(chapter))
        assert not page.locator("[data-mime-type='application/vnd.jupyter.error']").count()
        for panel in panels.all():
            before = panel.evaluate(STATE)
            for control in panel.locator(".noUi-handle, select, input[type=checkbox]").all():
                low = control.get_attribute("aria-valuenow") in ("0", "0.0") or control.evaluate(
                    "c => c.selectedIndex === 0"
                )
                control.press(
                    "Space" if control.get_attribute("type") else "End" if low else "Home"
                )
            page.wait_for_function(
                f"([panel, old]) => ({STATE})(panel) !== old", arg=[panel.element_handle(), before]
            )
            assert "Error" not in panel.locator(".widget-html").inner_text()
