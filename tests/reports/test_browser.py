"""The pages in Chromium, for a run under both splits whose names are full of markup."""

import json
import re
import shutil
from xml.etree import ElementTree

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import sync_playwright

from covbench.benchmark.reporting import report
from covbench.benchmark.run_folder import RunFolder

ODD = "=1+<img src=x onerror=alert(1)>\"'</script>|*a*_\\b%{{7*7}}&$"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
RANKING = "#chexnet-phantom-patient > .scroll table"


@pytest.fixture(scope="module")
def run(released, tmp_path_factory):
    folder = RunFolder(shutil.copytree(released, tmp_path_factory.mktemp("odd") / "run"))
    odd = json.dumps(ODD)[1:-1]
    for path in folder.path.rglob("*.json"):
        text = re.sub("site-b|Joint [(][^)]*[)]", lambda _: odd, path.read_text(encoding="utf-8"))
        path.write_text(text.replace('"joint"', f'"{odd}\\u0007"'), encoding="utf-8")
    manifest = folder.manifest()
    twin = manifest.boards[0].model_copy(update={"split": "paper"})
    folder.write_manifest(manifest.updated([twin]))
    return report(folder.path)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser, run):
    """Whatever a test does, the page must neither complain nor fetch anything."""
    page, events = browser.new_page(viewport={"width": 1300, "height": 900}), []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: events.append(what))
    page.on("request", lambda request: request.is_navigation_request() or events.append(request))
    page.goto((run.path / "leaderboard.html").as_uri())
    yield page
    page.close()
    assert not events


def methods(page, table=RANKING):
    rows = page.locator(f"{table} tbody tr:visible")
    return rows.evaluate_all("rows => rows.map(row => row.dataset.method)")


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def test_columns_sort_by_keyboard_with_what_is_undefined_last(page, run):
    results = run.scores.where(suite="chexnet", split="patient", site="all").results

    def by(metric, ascending):
        own = results[results["metric"] == metric]
        return list(own.sort_values("mean", ascending=ascending)["method"])

    assert methods(page) == by("auc", False)
    button = page.locator(RANKING).get_by_role("button", name="MCC")
    assert results[results["metric"] == "mcc"]["mean"].isna().any()
    for key, order in (("Enter", "descending"), ("Space", "ascending")):
        button.press(key)
        assert methods(page) == by("mcc", order == "ascending")
        assert button.locator("..").get_attribute("aria-sort") == order


def test_the_filter_keeps_matching_lines_curves_and_boards(page):
    unfold(page)
    box = page.get_by_role("searchbox")
    box.press_sequentially("ResNet-34, majority")
    assert methods(page) == ["resnet34-scratch", "shortcut-majority"]
    assert page.locator(".board:visible").count() == 2
    assert page.locator("svg [data-method='resnet34-scratch']:visible").count()
    assert not page.locator("svg [data-method='densenet121-scratch']:visible").count()
    box.fill("nothing")
    assert page.get_by_text("No method matches").is_visible()
    box.fill("")
    assert (len(methods(page)), page.locator(".board:visible").count()) == (4, 4)


def test_the_papers_split_is_folded_away_until_it_is_asked_for(page):
    board = page.locator("#chexnet-phantom-paper")
    assert not board.locator("table").first.is_visible()
    page.get_by_text("The same summary").press("Enter")
    page.locator("a[href='#chexnet-phantom-paper']").press("Enter")
    board.locator("table").first.wait_for(timeout=10_000)
    assert page.get_by_text("The gap to the paper's split").count() == 1


@pytest.mark.parametrize(("width", "wide"), [(1300, "html, .scroll"), (360, "html")])
def test_nothing_scrolls_sideways_but_tables_on_a_phone(page, width, wide):
    page.set_viewport_size({"width": width, "height": 800})
    unfold(page)
    assert not page.locator(wide).evaluate_all(
        "all => all.some(e => e.scrollWidth > e.clientWidth)"
    )


def test_dark_on_a_dark_screen_but_not_on_paper(page):
    def background(media):
        page.emulate_media(color_scheme="dark", media=media)
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    assert background("screen") < 50 < 200 < background("print")


def test_names_stay_text_in_both_pages(page, run):
    unfold(page)
    assert page.locator("h4", has_text=f"{ODD}, by slice").count() == 3
    assert page.locator("tr[data-method] > th", has_text=ODD).count() > 1
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    page.get_by_role("link", name="gallery.html").click()
    page.locator("figcaption small", has_text=ODD).first.wait_for(timeout=10_000)
    assert not page.locator("img, script").count()


def test_names_stay_text_in_the_exports_and_the_tables(run):
    (folder,) = run.path.glob("exports/multisite-*")
    markdown = (folder / "results.md").read_text(encoding="utf-8")
    cells = ElementTree.fromstring(f"<p>{MarkdownIt().enable('table').render(markdown)}</p>")
    assert ODD in [cell.text for cell in cells.iter("td")]
    latex = (folder / "results.tex").read_text(encoding="utf-8")
    lines = [line for line in latex.split(r"\bottomrule")[0].splitlines() if line.endswith(r"\\")]
    assert len({len(re.findall(r"(?<!\\)&", line)) for line in lines}) == 1
    assert r"\textbackslash{}b\%\{\{7" in latex
    for path in run.path.glob("exports/*/*.svg"):
        tags = {each.tag.partition("}")[2] for each in ElementTree.parse(path).iter()}
        assert tags <= {"svg", "g", "path", "polyline", "text", "title"}
    assert f"'{ODD}\a" in set(pd.read_csv(run.path / "curves.csv")["method"])
