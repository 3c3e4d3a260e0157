import shlex
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import assay
from assay.audit import Finding, Flag
from assay.records.review import Rewording, TaskReview
from assay.reports import printable
from assay.reports.task_sheets import list_as_html
from assay.review.sheets import task_sheets
from tests.reports import browser as shared
from tests.reports.browser import CHROMIUM
from tests.reports.yields import HOSTILE

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH, or its path in CHROMIUM")
browser, visit = shared.browser, shared.visit  # fixtures


def test_a_reviewer_finds_a_task_reads_it_and_gets_the_command(visit, cli, suite, halve, thin):
    suite = suite.rename(suite.with_name("it's $(a) suite"))
    page = visit(cli("tasks", "list", suite, "--html"))
    shown = page.locator("article:visible")
    page.select_option("#show", ".unused")
    expect(shown).to_have_id(f"task-{thin}")
    page.select_option("#show", "*")
    page.fill("#search", "ONLY-IN-THE-FIX")
    expect(shown).to_have_id(f"task-{halve}")
    shown.locator("summary").first.click()
    expect(shown.locator(".removed")).to_have_text("-    return number // 2")
    assert "tests that you cannot see" in shown.inner_text()
    expect(page.locator("#chosen")).to_be_hidden()
    shown.get_by_role("checkbox").check()
    assert f"{halve}  Excluded by the user" in cli(*shlex.split(page.inner_text("#command"))[1:])


def test_hostile_text_stays_text_and_fits_any_screen(visit, suite, halve, cache):
    opened, text = assay.load_suite(suite), f"{HOSTILE}\n{'x' * 300}"
    (sheet,) = task_sheets(opened, [halve], cache)
    texts = ("mined_statement", "visible_prompt", "hidden_prompt", "tests_patch", "solution_patch")
    hostile = replace(
        sheet,
        task=sheet.task.model_copy(update={"subject": text, "date": text}),
        review=TaskReview(
            choice="exclude", why=text, rewording=Rewording(text=text, by="model", source=text)
        ),
        audit=sheet.audit._replace(findings=(Finding(Flag.NEW_NAME, text, text),)),
        **dict.fromkeys(texts, text),
    )
    page = visit(list_as_html([hostile], opened))
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.get_by_role("checkbox").check()
    assert [each.strip() for each in page.locator("pre").all_inner_texts()] == [printable(text)] * 6
    assert (page.locator("img").count(), page.title().startswith("Task review")) == (0, True)
    for width in (1280, 768, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0, width
