import csv

import pytest

import harness
from tests.browser import chromium_page
from tests.helpers import loans, spec_of

MARKUP = "<img src=x onerror=alert(1)> $a_{$ | *b*"
FORMULA = "=1+1"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    frame = loans().rename(columns={"debt": MARKUP})
    models = [
        {"name": f"linear {n}", "model": "linear", "params": {"l2": 3.0**n}} for n in range(10)
    ]
    spec = spec_of(
        question=MARKUP,
        datasets=[
            {"name": f"{FORMULA}{n or ''}", "frame": frame, "target": "status"} for n in range(2)
        ],
        models=[{"name": MARKUP, "model": "lightgbm"}, "constant", *models],
        claims=[{"model": MARKUP, "reaches": 0.9}, {"model": MARKUP, "beats": "constant"}],
    )
    return harness.run(spec, tmp_path_factory.mktemp("report"), quiet=True)


def test_the_page_is_self_contained_and_its_decision_fits_one_screen(results):
    with chromium_page() as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((results.path / "report.html").as_uri())
        assert len(requests) == 1
        assert page.locator("h1").inner_text() == MARKUP
        assert page.locator("img, script").count() == 0
        decision = page.locator("#decision").bounding_box()
        assert decision["y"] + decision["height"] <= 768
        assert page.evaluate("document.documentElement.scrollWidth") <= 1366


def test_names_stay_text_in_markdown_and_spreadsheets(results):
    markdown = (results.path / "report.md").read_text("utf-8")
    assert markdown.count("<img") == markdown.count("\\<img") > 0
    for name in ("folds.csv", "timings.csv"):
        with (results.path / name).open(encoding="utf-8") as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    assert results.folds["dataset"][0] == FORMULA


def test_on_a_phone_nothing_is_cut_off_and_figures_can_be_read(results):
    with chromium_page() as page:
        page.set_viewport_size({"width": 390, "height": 844})
        page.goto((results.path / "report.html").as_uri())
        assert not page.get_by_text("Against", exact=True).first.is_visible()  # pairs are folded
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert page.locator(".table").evaluate_all(
            "all => all.every(t => t.scrollWidth <= t.clientWidth)"
        )
        sizes = (
            "all => all.map(t => parseFloat(getComputedStyle(t).fontSize)"
            " * t.ownerSVGElement.getScreenCTM().a)"
        )
        assert min(page.locator("svg text").evaluate_all(sizes)) >= 10
