"""report.html, in a real browser."""

import json
import shutil

import pytest

from makers.receipts import coin_flips, with_items
from ring2_harness.api.output import write_outputs
from ring2_harness.reports import plots
from support import FIXTURES, ROOT, audit, fixture_arguments, fixture_names, ring2

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
QUIET += ["--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a report on a phone's width. It must load nothing else, and log no error."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 800}, offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url.endswith("report.html") or faults.append(request.url))

    def opened(out):
        page.goto((out / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        return page

    yield opened
    page.close()
    assert faults == []


def ids(page):
    return page.locator("#rows td:first-child").all_text_contents()


def test_every_fixture_shows_its_verdict_plots_and_items(visit, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    for name in fixture_names():
        receipt = json.loads(
            ring2("audit", *fixture_arguments(name), "--out", tmp_path / name, "--json").stdout
        )
        page = visit(tmp_path / name)
        assert page.text_content("h1") == "PASS"
        assert ids(page) == receipt["items"]["id"][:25]
        assert page.locator("svg.bar").count() >= len(receipt["outcomes"])
        assert page.locator("svg.lines").count() == sum(bool(plots.lines(c)) for c in receipt["curves"])
        assert "authenticity" in page.text_content("#checks")


def test_names_stay_text(visit, odd_out):
    receipt = json.loads((odd_out / "receipt.json").read_bytes())
    page = visit(odd_out)
    assert (page.title(), page.locator("script").count()) == ("blocked: ring2 audit", 2)
    assert page.locator("img").count() == 0
    assert ids(page) == receipt["items"]["id"][:25]
    assert all(claim["name"] in page.text_content("#claims") for claim in receipt["claims"])
    assert all(entry["path"] in page.text_content("#evidence") for entry in receipt["inputs"])


def test_100_000_items_filter_sort_and_page(visit, tmp_path):
    values = coin_flips(100_000, 0.7)
    write_outputs(with_items(audit(FIXTURES / "ring2-arithmetic"), values), tmp_path)
    page = visit(tmp_path)
    assert page.locator("svg.interval").count() == 1
    assert page.locator("*").count() < 2000
    page.click("#next")
    assert page.text_content("#shown") == "26 to 50 of 100,000"
    page.select_option("select", "wrong")
    page.fill("#search", "ITEM-999")
    wanted = [f"item-{n}" for n, value in enumerate(values) if not value and str(n).startswith("999")]
    assert ids(page) == wanted[:25]
    page.dblclick("#columns button")
    assert ids(page) == wanted[::-1][:25]


@pytest.mark.parametrize("values", [[0, 0], [0.2, 0.3], [1, 1], [-3, 140], [1e-320, 0], [-1e299, 1e299]])
@pytest.mark.parametrize("steps", [[1, 2], [0, 1000], [1, 5, 10, 100, 1000], range(1, 200)])
def test_every_point_of_a_curve_lies_on_its_plot(values, steps):
    points = [[step, values[row % 2]] for row, step in enumerate(steps)]
    plot = plots.lines({"title": "", "x_label": "k", "series": {"recall": points}})
    assert all(0 <= plot.x.at(x) <= 100 and 0 <= plot.y.at(y) <= 100 for x, y in points)
    assert len(plot.x.ticks) <= 10 and len(plot.y.ticks) <= 7
