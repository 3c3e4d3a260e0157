"""Reading outcomes from what a test program prints."""

import json
from datetime import date

import pytest

from assay.ecosystems.printed import read_printed, read_tap
from assay.ecosystems.report import Status, read_events, read_junit
from assay.gate import find_graded_tests

TAP = """\
TAP version 14
# Subtest: sums
    # Subtest: of halves
        not ok 1 - should be equal
          ---
          diff: |
            ok 7 - only quoted
          ...
        1..1
    not ok 1 - of halves # time=3.2ms
    ok 2 - should be truthy
    1..2
not ok 1 - sums # time=9ms
ok 2 - issue \\#12
ok 3 - on Windows # SKIP no such system
not ok 4 - later # todo
ok 5
okay, that was all
ok 6 - buffered {
    ok 1 - inside
    1..1
}
1..6
"""


def printed(exit_code, output, kind="printed"):
    return read_events({"events.jsonl": json.dumps([kind, "t.c", exit_code, output]).encode()})


def targets(red, green):
    return [test[len("t.c::") :] for test in find_graded_tests([red], [green], date(2001, 1, 1)).fail_to_pass]


def test_tap_gives_tests_and_subtests_but_not_their_assertions():
    found = read_tap(TAP)
    assert {case.name: case.status for case in found.cases} == {
        "sums": "failed",
        "sums::of halves": "failed",
        "issue #12": "passed",
        "on Windows": "skipped",
        "later": "skipped",
        "#5": "passed",
        "buffered": "passed",
    }
    assert found.complete
    assert "should be equal" in found.cases[0].message


@pytest.mark.parametrize("output", ["ok 1 - a\n", "1..2\nok 1 - a\n", "1..1\nok 1 - a\nBail out! no disk\n"])
def test_tap_that_is_cut_short_covers_the_tests_that_had_no_turn(output):
    assert targets(printed(0, output, "tap"), printed(0, "1..2\nok 1 - a\nok 2 - b\n", "tap")) == ["b"]


def test_a_whole_plan_covers_no_other_test():
    assert not printed(1, "1..1\nnot ok 1 - a\n", "tap").is_red("t.c::b")


@pytest.mark.parametrize(
    ("passing", "failing", "name"),
    [
        ("[\x1b[0;32mok\x1b[0m]: adds up (12 ms)", "[err]: adds up in tests/unit/sums.tcl", "adds up"),
        ("[       OK ] adds (0 ms)", "[  FAILED  ] adds\n[  FAILED  ] 1 test(s), listed below:", "adds"),
        ("PASS: tests/adds", "FAIL: tests/adds\n# FAIL:  1", "tests/adds"),
        ("t.c:12:test_adds:PASS", "t.c:14:test_adds:FAIL: Expected 1 Was 2", "test_adds"),
        ("t.c:9:P:sums:adds:0: Passed", "t.c:8:F:sums:adds:0: Assertion failed", "sums:adds:0"),
        ("  3: adds up       ok", "  3: adds up       FAILED (sums.at:4)", "adds up"),
        ("Test adds... [ OK ]", "Test adds... [ FAILED ]", "Test adds"),
        ("adds: ok", "adds: FAILED", "adds"),
    ],
)
def test_a_test_has_one_name_whether_it_passes_or_fails(passing, failing, name):
    found = [[case[:2] for case in read_printed(line).cases] for line in (passing, failing)]
    assert found == [[(name, "passed")], [(name, "failed")]]


@pytest.mark.parametrize(
    "line", ["Error reading the file", "pass the salt", "[  PASSED  ] 3 tests.", "all is ok"]
)
def test_prose_and_totals_are_no_tests(line):
    assert read_printed(line).cases == []


def test_the_exit_status_catches_what_the_lines_do_not():
    green = printed(0, "PASS: adds\nPASS: halves\n")
    assert targets(printed(1, "FAIL: expected 3\nPASS: halves\n"), green) == ["(exit status)"]
    assert targets(printed(1, "PASS: adds\nPASS: halves\n"), green) == ["(exit status)"]
    assert targets(printed(-11, "PASS: adds\n"), green) == ["(exit status)", "halves"]


def test_a_program_that_skips_is_not_red():
    assert printed(77, "no such device").statuses == {"t.c::(exit status)": Status.SKIPPED}
    assert targets(printed(77, ""), printed(0, "")) == []


def test_a_users_command_may_write_tap():
    report = read_junit({"unit.tap": b"1..2\nok 1 - a\nnot ok 2 - b\n"})
    assert report.statuses == {"unit::a": Status.PASSED, "unit::b": Status.FAILED}
