import re

import pytest
from playwright.sync_api import expect

from assay.records.run import Judgement
from assay.reports import printable, render_yield, report
from tests.reports import browser as shared
from tests.reports.browser import CHROMIUM
from tests.reports.runs import changed, drawn, run_of, saved, saved_with_evidence
from tests.reports.test_transcript_steps import transcript
from tests.reports.yields import HOSTILE, hostile_yield, varied_yield

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or its path in CHROMIUM")
browser, visit = shared.browser, shared.visit  # fixtures

A4_TEXT = {"width": 688, "height": 1016}  # inside the page's margins, in CSS pixels


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    usual = run_of(drawn({"alpha": 0.8, "beta": 0.6, "naive": 0.2}, tasks=60))
    hostile = changed(
        run_of({HOSTILE: ["PF"], "x" * 90: ["PP"]}, left_out={"other": HOSTILE}),
        tasks={"subject": HOSTILE, "directory": HOSTILE},
        tools={"command": HOSTILE, "version": HOSTILE},
        trials={"detail": HOSTILE, "judgement": Judgement(model="m", score=2, rationale=HOSTILE)},
    )
    return {
        "yield": render_yield(varied_yield(700), "html"),
        "hostile yield": render_yield(hostile_yield(), "html"),
        "comparison": report(saved_with_evidence(usual, folder / "usual", "\n+new\n-old"), format="html"),
        "hostile comparison": report(
            saved_with_evidence(hostile, folder / "hostile", HOSTILE), format="html"
        ),
    }


def overflow(page) -> int:
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")


@pytest.mark.parametrize("name", ["yield", "hostile yield", "comparison", "hostile comparison"])
def test_a_page_fits_a_laptop_a_tablet_a_phone_and_paper(visit, pages, name):
    page = visit(pages[name])
    for summary in page.locator("summary").all():
        summary.click()
    for width in (1280, 768, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert overflow(page) <= 0, width
    page.emulate_media(media="print")
    page.set_viewport_size(A4_TEXT)
    assert overflow(page) <= 0


@pytest.mark.parametrize("name", ["hostile yield", "hostile comparison"])
def test_hostile_text_stays_text(visit, pages, name):
    page = visit(pages[name])
    assert "<img src=x onerror=" in page.inner_text("main")
    assert "{{ 7*7 }}" in page.inner_text("main")
    assert page.locator("img").count() == 0
    assert page.title() != "owned"


def test_hostile_evidence_stays_text(visit, pages):
    page = visit(pages["hostile comparison"])
    page.locator("#grid button").first.click()
    for part in ("Diff", "Test log", "Prompt", "Model calls", "Tool log", "Judge (model-labelled)"):
        page.get_by_role("button", name=part).click()
        assert printable(HOSTILE).splitlines()[0] in page.inner_text("#text")
    assert page.locator("img").count() == 0
    assert page.title() != "owned"


def test_hostile_steps_stay_text_and_fit_a_phone(visit, tmp_path):
    transcript(tmp_path, 2, HOSTILE + "x" * 300)
    run = changed(run_of({"alpha": ["P"]}), trials={"transcript": "trajectory.json"})
    page = visit(report(saved(run, tmp_path), format="html"))
    page.set_viewport_size({"width": 360, "height": 800})
    page.locator("#grid button").first.click()
    page.get_by_role("button", name="Steps").click()
    for kind in ("user", "agent", "call", "result"):
        expect(page.locator(f".step.{kind}").first).to_contain_text("<img src=x onerror=")
    assert page.locator("img").count() == 0
    assert page.evaluate("text.scrollWidth <= text.clientWidth")


def test_a_cell_opens_its_prompt_diff_log_and_requests(visit, pages):
    page = visit(pages["comparison"])
    page.locator("#grid tbody tr", has_text="000000000002").locator("button").nth(1).click()
    expect(page.locator("#evidence-title")).to_have_text("beta")
    expect(page.locator("#evidence-task")).to_contain_text("part 2")
    expect(page.locator("#text .added")).to_have_text("+new")
    page.get_by_role("button", name="Trial 4").click()
    expect(page.locator("#summary")).to_have_text("40.0 s · $0.25")
    for part, text in [("Prompt", "prompt"), ("Test log", "test_log"), ("Model calls", "1 call, $0.25")]:
        page.get_by_role("button", name=part).click()
        assert page.inner_text("#text").startswith(text)
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()


def test_the_grid_pages_and_filters(visit, tmp_path):
    page = visit(report(saved(run_of({"a": "P" * 60, "b": "P" * 57 + "FFX"}), tmp_path), format="html"))
    shown = page.locator("#grid tbody tr:visible")
    expect(shown).to_have_count(50)
    page.get_by_role("button", name="Show more").click()
    expect(shown).to_have_count(60)
    page.select_option("#kind", "left-out")
    expect(shown).to_have_count(1)
    page.select_option("#kind", "disputed")
    expect(shown).to_have_count(2)
    page.fill("#search", "PART 58")
    expect(shown).to_have_count(1)


def test_bars_are_drawn_to_scale(visit, tmp_path):
    page = visit(report(saved(run_of({"a": "P" * 7 + "FFF"}), tmp_path), format="html"))
    track, fill, whisker = (
        page.locator(part).first.bounding_box() for part in (".track", ".fill", ".whisker")
    )
    ends = fill["x"] + fill["width"], whisker["x"], whisker["x"] + whisker["width"]
    assert [(x - track["x"]) / track["width"] for x in ends] == pytest.approx([0.7, 0.397, 0.892], abs=0.005)


def test_the_front_page_prints_on_one_sheet(visit, pages):
    page = visit(pages["comparison"])
    page.emulate_media(media="print")
    page.set_viewport_size(A4_TEXT)
    last = page.locator("section", has_text="Holm's method").bounding_box()
    assert last["y"] + last["height"] <= A4_TEXT["height"]
    expect(page.locator("#filters")).to_be_hidden()


@pytest.mark.parametrize(("name", "most"), [("yield", 3), ("comparison", 7)])
def test_a_page_prints_to_a_few_sheets(visit, pages, name, most):
    assert 2 <= len(re.findall(rb"/Type\s*/Page\b", visit(pages[name]).pdf(format="A4"))) <= most


def test_the_curve_puts_each_point_at_its_k_and_its_value(visit, tmp_path):
    page = visit(report(saved(run_of({"a": ["P" * 12, "P" * 11 + "F"]}), tmp_path), format="html"))
    points = [tuple(map(float, each.split(","))) for each in page.get_attribute("polyline", "points").split()]
    ks = [1 + x * 11 / 100 for x, _ in points]
    assert [round(k) for k in ks] == [1, 2, 3, 5, 6, 7, 8, 10, 11, 12]
    assert [-y / 100 for _, y in points] == pytest.approx([1 - k / 24 for k in ks], abs=1e-3)


@pytest.mark.parametrize("width", [1280, 360])
def test_names_stay_whole_and_labels_fit_and_the_grid_comes_early(visit, tmp_path, width):
    names = ["claude-code-sonnet", "codex-gpt-5-mini", "gemini_cli_flash"]
    run = run_of(dict(zip(names, (["PP"] * 20, ["FF"] * 20, ["PF"] * 20), strict=True)))
    page = visit(report(saved(run, tmp_path), format="html", tasks_per_month=500))
    page.set_viewport_size({"width": width, "height": 800})
    broken = """names => {
        const found = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
        for (let text; (text = texts.nextNode()); )
            for (const name of names.filter(name => text.parentElement.closest("th, .finding, .summary") && text.data.includes(name))) {
                const range = new Range();
                range.setStart(text, text.data.indexOf(name));
                range.setEnd(text, range.startOffset + name.length);
                if (range.getClientRects().length > 1) found.push(name);
            }
        return found;
    }"""
    assert page.evaluate(broken, names) == []
    assert "+100.0" in page.locator(".bar b").all_inner_texts()
    spilling = "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.innerText)"
    assert page.locator(".bar b, .bar small, .scroller").evaluate_all(spilling) == []
    assert page.locator("#grid").bounding_box()["y"] < {1280: 1700, 360: 3000}[width]
