import json
import re
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from assay.analysis.redaction import redact_yield
from assay.errors import InputError
from assay.records.suite import ProjectYield
from assay.records.verdict import Reason
from assay.reports import FORMATS, printable, render_yield
from tests.reports.yields import HOSTILE, examined, hostile_yield, varied_yield, yield_of

READABLE = ("text", "markdown", "html")


def words(page: str) -> str:
    return " ".join(page.split())


@pytest.mark.parametrize("format", READABLE)
def test_the_funnel_has_wilson_intervals(format):
    commits = [examined(index, None if index < 7 else Reason.NO_TEST_CHANGES) for index in range(10)]
    page = words(render_yield(yield_of(commits), format))
    assert "10 commits gave 7 tasks" in page
    assert "39.7% to 89.2%" in page


def test_json_is_the_stored_record():
    report = varied_yield(50)
    assert render_yield(report, "json") == report.to_json()


def test_environment_failures_stand_apart_with_causes_and_a_remedy():
    commits = [examined(0, Reason.BUILD_FAILED, detail="rare"), examined(1, Reason.STILL_RED)]
    commits += [examined(index, Reason.BUILD_FAILED, detail="no libxml2") for index in (2, 3)]
    before, after = render_yield(yield_of(commits), "markdown").split("## Environment failures")
    assert "no task. The commonest reason, for 3 of 4 candidates, is build_failed, an environment" in before
    assert "### Rejected (1)" in before
    assert after.index("| `no libxml2` | 2 |") < after.index("| `rare` | 1 |")
    assert Reason.BUILD_FAILED.remedy in after


def test_a_long_tail_of_causes_is_counted():
    commits = [examined(index, Reason.BUILD_FAILED, detail=f"cause {index}") for index in range(9)]
    assert "| (4 other causes) | 4 |" in render_yield(yield_of(commits), "markdown")


@pytest.mark.parametrize("format", READABLE)
@pytest.mark.parametrize(
    ("reasons", "finding"),
    [([], "the selection holds no commit"), ([Reason.NO_TEST_CHANGES], "1 commit gave no task: none could")],
)
def test_a_mine_with_no_candidate_says_why(format, reasons, finding):
    assert finding in words(render_yield(yield_of([examined(0, each) for each in reasons]), format))


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_holds_a_character_that_a_terminal_obeys(format):
    page = render_yield(hostile_yield(), format)
    assert "owned" in page
    assert page.replace("\n", "").isprintable()
    assert "\n# heading" not in page


def test_hostile_text_adds_no_markup_to_markdown():
    def structure(report):
        tokens = MarkdownIt("commonmark").enable("table").parse(render_yield(report, "markdown"))
        return [(token.type, [child.type for child in token.children or ()]) for token in tokens]

    harmless = {"subject": "x", "detail": "x, y", "directory": "x"}
    commits = [examined(0, **harmless), examined(1, Reason.BUILD_FAILED, **harmless)]
    assert structure(hostile_yield()) == structure(yield_of(commits, warnings=("x",)))


def test_json_keeps_hostile_text_exactly():
    assert json.loads(render_yield(hostile_yield(), "json"))["commits"][0]["subject"] == HOSTILE


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("café 日本語\tb\r\nc\n", "café 日本語\tb\nc\n"),
        ("\x1b[1;31mFAILED\x1b[0m", "FAILED"),
        ("\x1b]0;title\x07 \x9b2J over\rwritten", r"\x1b]0;title\x07 \x9b2J over\x0dwritten"),
        ("\x1b\x1b[m[2J", r"\x1b[2J"),
        ("caf\udce9 \ud800 \u202e", r"caf\xe9 \ud800 \u202e"),
    ],
)
def test_printable(raw, shown):
    assert printable(raw) == shown


def test_an_unknown_format_is_named():
    with pytest.raises(InputError, match="no report format 'pdf'"):
        render_yield(yield_of([]), "pdf")


def test_drawing_a_yield_loads_no_numerical_library(pytestconfig):
    script = (
        "import sys; from assay.reports import FORMATS, render_yield;"
        "from tests.reports.yields import varied_yield;"
        "[render_yield(varied_yield(50), format) for format in FORMATS];"
        "print({'numpy', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=pytestconfig.rootpath) == b"set()\n"


def test_a_monorepo_gets_its_yield_by_project():
    commits = [
        examined(0, project="secret/api", ecosystem="go"),
        examined(1, Reason.BUILD_FAILED, project="secret/api", ecosystem="go"),
        examined(2, Reason.STILL_RED, project="", ecosystem="python"),
    ]
    counts = {"candidates": 1, "kept": 0, "rejected": 1, "environment_failures": 0}
    projects = [
        ProjectYield(project=each.project, ecosystem=each.ecosystem, **counts) for each in commits[1:]
    ]
    report = yield_of(commits, projects=projects)
    assert re.search(
        r"secret/api \[go\] +2 +1 +1 .*\n.*\n.*\(top level\) \[python\] +1 +0 +0",
        render_yield(report, "text"),
    )
    assert "by project" not in render_yield(yield_of(commits[:2], projects=projects[:1]), "text")
    redacted = redact_yield(report)
    assert "secret" not in redacted.to_json()
    assert "directory-2 [go]" in render_yield(redacted, "text")
