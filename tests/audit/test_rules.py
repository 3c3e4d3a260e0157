"""Each flag is raised with its evidence, and is not raised for the nearest fair change."""

import pytest

CLEAR = "Fix `size()` rounding at unit boundaries"


def change(old, new, check, old_check=None):
    """Of the body of `size`, and of the body of its test."""
    parent = {"shop.py": f"def size(n):\n    {old}\n"}
    if old_check:
        parent["test_shop.py"] = f"def test_it():\n    {old_check}\n"
    return (
        parent,
        {"test_shop.py": f"def test_it():\n    {check}\n"},
        {"shop.py": f"def size(n):\n    {new}\n"},
    )


PLAIN = change("return n // 10", "return round(n / 10)", "assert size(19) == 2")
RAISES = change("return n", "raise KeyError(n)", "with pytest.raises(KeyError): size(-1)")
FORMAT = change("return n", "return '<<%d>> kB' % n", "assert size(3) == '<<3>> kB'")
SETTING = change("return n", "return OPTIONS['round_up']", "assert size(Options(round_up=1))")
NUMBER = change("return 9", "return 75", "assert size(1) == 75")
REVERSED = change("return n", "return n.upper()", "assert size('a') == 'A'", "assert size('a') == 'a'")
LIMIT = change("return n < most and n > 0", "return n <= most and n > 0", "assert size(3)")
BUMP = (
    {"shop.py": "VERSION = '1.4.0'\n", "test_shop.py": "def test_it():\n    assert VERSION == '1.4.0'\n"},
    {"test_shop.py": "def test_it():\n    assert VERSION == '1.5.0'\n"},
    {"shop.py": "VERSION = '1.5.0'\n", "CHANGELOG.md": "1.5.0\n"},
)
TWO = (
    {"shop.py": "def size(n):\n    return n\ndef weight(n):\n    return n\n"},
    {"test_shop.py": "def test_it():\n    assert size(-1) == weight(-1) == 1\n"},
    {"shop.py": "def size(n):\n    return abs(n)\ndef weight(n):\n    return abs(n)\n"},
)
GENERATED = (*PLAIN[:2], {**PLAIN[2], "table.py": "# Generated. DO NOT EDIT.\nT = []\n"})
# The statement, the change, a flag, part of its evidence, whether it is unfair, and whether it is left out.
FLAGGED = [
    (CLEAR, RAISES, "error_type", "`KeyError`", True, False),
    (CLEAR, FORMAT, "exact_string", "<<%d>> kB", True, False),
    (CLEAR, SETTING, "exact_string", "`round_up`", True, False),
    (CLEAR, NUMBER, "exact_number", "75", True, False),
    (CLEAR, REVERSED, "reversed_assertion", "`assert size('a') == 'a'` and expect `'A'`", True, False),
    (CLEAR, TWO, "unmentioned_change", "`weight`", True, False),
    (CLEAR, GENERATED, "generated_file", "DO NOT EDIT", False, False),
    ("Prepare the next release of the shop package", BUMP, "version_bump", "1.5.0", True, True),
    ('Revert "Raise the rate for winter"\n\nThis reverts commit .', PLAIN, "revert", "winter", True, True),
    ("Refactor the size module for readability", PLAIN, "refactor_changes_behaviour", "test_it", True, True),
    (
        "Allow the limit itself\n\nReplace `n < most` by `n <= most`.",
        LIMIT,
        "quotes_fix",
        "n <= most",
        False,
        True,
    ),
    ("Fix a bug in size", PLAIN, "thin_statement", "Fix a bug", True, True),
]
FAIR = [
    (CLEAR, PLAIN),
    (f"{CLEAR}\n\n* Try a table\n\nThis reverts commit .", PLAIN),
    ("修正大小在单位边界的舍入", PLAIN),
    (f"{CLEAR}: raise KeyError below zero", RAISES),
    (f"{CLEAR}, and show it as <<3>> kB", FORMAT),
    (f"{CLEAR} if round_up is set", SETTING),
    (f"{CLEAR}, which is 75", NUMBER),
    (f"{CLEAR}, and that of weight", TWO),
    ("Allow the limit itself\n\nToday `n < most` refuses it.", LIMIT),
]


@pytest.mark.parametrize(("statement", "files", "flag", "evidence", "unfair", "left_out"), FLAGGED)
def test_a_flag_carries_its_evidence(
    audited, audited_row, statement, files, flag, evidence, unfair, left_out
):
    task = audited(statement, *files)
    assert evidence in next(each.evidence for each in task.findings if each.flag == flag and each.flagged)
    assert (task.unfair, task.left_out) == (unfair, flag if left_out else None)
    assert left_out or task.prompt_adds(flag)
    assert flag in audited_row(statement, *files).flags


@pytest.mark.parametrize(("statement", "files"), FAIR)
def test_a_fair_task_has_no_flag(audited, audited_row, statement, files):
    assert audited(statement, *files).flags == audited_row(statement, *files).flags == []


def test_what_the_parent_has_in_another_file_is_no_demand(audited):
    parent, tests, fix = SETTING
    assert audited(CLEAR, {**parent, "defaults.py": "round_up = 0\n"}, tests, fix).flags == []


def test_a_format_is_told_without_its_code_and_only_if_it_is_new(audited):
    check = "assert size(3) == 'size [3] kB'"
    new = "return f'size [{abs(n) or 1}] ' 'kB'"
    assert audited(CLEAR, *change("return n", new, check)).prompt_adds() == ["`size [{...}] kB`"]
    assert audited(CLEAR, *change("return f'size [{n}] ' 'kB'", new, check)).flags == []


def test_an_old_assertion_is_told_and_the_new_one_is_not(audited):
    assert audited(CLEAR, *REVERSED).prompt_adds() == ["test_shop.py, in test_it: `assert size('a') == 'a'`"]
    laid_out = change(
        "return n", "return n * 1", 'assert size(\n"a",\n) == "a"; size(1)', "assert size('a') == 'a'"
    )
    assert audited(CLEAR, *laid_out).flags == []


def test_a_refactor_that_only_renames_or_explains_itself_is_kept(audited):
    renamed = {"shop.py": "def size(n):\n    return n\n"}, {"test_shop.py": "def test_it():\n    bulk(1)\n"}
    task = audited("Refactor the size module", *renamed, {"shop.py": "def bulk(n):\n    return n\n"})
    assert (task.left_out, task.prompt_adds()) == (None, ["shop.py: def bulk(n)"])
    task = audited("Refactor size\n\nIt then rounds to the nearest ten.", *PLAIN)
    assert (task.flags, task.left_out) == (["refactor_changes_behaviour"], None)


def test_a_choice_that_the_parent_made_by_chance_is_told(audited):
    parent, tests, fix = PLAIN
    tests = {"test_shop.py": tests["test_shop.py"] + "def test_half():\n    assert size(25) == 2\n"}
    task = audited(CLEAR, parent, tests, fix, kept=("test_half",))
    assert task.prompt_adds() == ["`assert size(25) == 2`"]


@pytest.mark.parametrize(("statement", "left_out"), [("Fix the plural form of size", True), (CLEAR, False)])
def test_a_skipped_test_leaves_a_task_out_if_the_statement_is_about_it(audited, statement, left_out):
    parent, tests, fix = PLAIN
    tests = {"test_shop.py": tests["test_shop.py"] + "def test_plural():\n    assert many(2)\n"}
    task = audited(statement, parent, tests, {"shop.py": fix["shop.py"] + "def many(n): return n\n"})
    assert task.flags == ["new_name", "ungraded_tests"]
    assert (task.left_out, task.prompt_adds()) == ("ungraded_tests" if left_out else None, [])


def test_targets_that_only_need_the_code_to_compile_test_nothing(audited):
    old = "package q\nfunc TestName(t *testing.T) {\n\tName()\n}\n"
    files = (
        {"q.go": "package q\n", "q_test.go": old},
        {"q_test.go": old + "func TestDouble(t *testing.T) {\n\tDouble(2)\n}\n"},
        {"q.go": "package q\nfunc Double(n int) int { return 2 * n }\n"},
    )
    statement = "Add Double, which gives twice the number"
    assert audited(statement, *files, targets=("TestName",), red_by="load").left_out == "untested_change"
    assert audited(statement, *files, targets=("TestName", "TestDouble"), red_by="load").left_out is None


def test_a_test_is_ungraded_only_if_the_runner_names_tests(audited):
    files = (
        {"a.h": "", "old_test.cc": "TEST(A, Old) { f(); }\n"},
        {"new_test.cc": "TEST(A, Twice) { twice(2); }\n"},
        {"a.h": "int twice(int n) { return 2 * n; }\n"},
    )
    statement = "Add twice, which doubles a number"
    assert audited(statement, *files, targets=("A.Old",), red_by="load").left_out == "untested_change"
    assert audited(statement, *files, targets=("unit_tests",), red_by="load").left_out is None


def test_a_hunk_that_starts_inside_a_docstring_is_still_read(audited_row):
    head = 'def size(n):\n    """The size.\n\n    It is\n    in bytes.\n    """\n'
    task = audited_row(
        CLEAR,
        {"shop.py": f"{head}    return n\n"},
        RAISES[1],
        {"shop.py": f"{head}    raise KeyError(n)\n"},
    )
    assert task.flags == ["error_type"]
