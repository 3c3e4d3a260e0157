"""When an old expectation gives way, the prompt says so, and gives the new one only if nothing else does."""

import pytest

from tests.audit.test_rules import CLEAR, PLAIN, change

STATEMENT = "Mend the label of a size for the shell"


def expecting(old, new, fix="return n.strip()"):
    return change("return n", fix, new, old)


@pytest.mark.parametrize(
    ("statement", "old", "new", "unfair"),
    [
        (STATEMENT, "assert size(1) == 'one unit'", "assert size(1) == 'one item'", True),
        (f"{STATEMENT}: an item", "assert size(1) == 'one unit'", "assert size(1) == 'one item'", False),
        (STATEMENT, "check_steps(size(1), ['a', 'b'])", "check_steps(size(1), ['b', 'a'])", True),
        (
            "Reorder the steps of a size",
            "check_steps(size(1), ['a', 'b'])",
            "check_steps(size(1), ['b', 'a'])",
            False,
        ),
        (STATEMENT, "assert not size(1)", "assert size(1)", False),
        (STATEMENT, "assert not weight(1)", "assert weight(1)", True),
        (STATEMENT, "a = [1]\n    assert size(a) == 3", "a = [1, 1]\n    assert size(a) == 4", False),
    ],
)
def test_a_new_value_is_unfair_if_nothing_gives_it(audited, audited_row, statement, old, new, unfair):
    for audit in (audited, audited_row):
        task = audit(statement, *expecting(old, new))
        assert (task.flags, task.unfair) == (["reversed_assertion"], unfair)


def test_a_new_format_is_told_with_the_old_one(audited):
    files = expecting("assert size(1) == '1 kB'", "assert size(1) == '1,kB'", "return f'{n},{unit}'")
    assert audited(STATEMENT, *files).prompt_adds() == [
        "test_shop.py, in test_it: `assert size(1) == '1 kB'` becomes `assert size(1) == '1,kB'`"
    ]


def test_a_text_that_a_variable_holds_is_an_expectation(audited):
    body = "shape = %r\n    self.assertRegex(size(1), shape)"
    (line,) = audited(STATEMENT, *expecting(body % "one unit", body % "one item")).prompt_adds()
    assert line.endswith("`shape = 'one unit'` becomes `shape = 'one item'`")


def test_a_row_that_leaves_a_shared_table_is_told(audited):
    tests = "ALLOWED = [\n    'os',\n%s]\ndef test_it():\n    assert size('re') <= ALLOWED\n"
    parent, _, fix = PLAIN
    task = audited(
        CLEAR, {**parent, "test_shop.py": tests % "    're',\n"}, {"test_shop.py": tests % ""}, fix
    )
    assert task.prompt_adds() == ["test_shop.py, in ALLOWED: `'re',`"]


def test_a_piece_of_the_fixs_output_is_found_inside_a_longer_text(audited_row):
    files = change("return n", "return wrap('bytes', n)", "assert size(3) == '<bytes>3</bytes>'")
    assert audited_row(CLEAR, *files).unfair
    assert not audited_row(f"{CLEAR}, in bytes", *files).unfair


def test_a_refactor_that_renames_and_expects_another_value_is_left_out(audited):
    old = "def test_it():\n    assert size(1) == 1\n"
    parent = {"shop.py": "def size(n):\n    return n\n", "test_shop.py": old}
    tests = {"test_shop.py": old.replace("== 1", "== 2") + "    bulk(2)\n"}
    fix = {"shop.py": "def size(n):\n    return bulk(n)\ndef bulk(n):\n    return n + 1\n"}
    assert audited("Redesign the size module", parent, tests, fix).left_out == "refactor_changes_behaviour"


def test_a_short_statement_gets_the_names_of_the_cases_that_it_does_not_speak_of(audited):
    parent, tests, fix = PLAIN
    name = "test_label_has_no_leading_space_when_empty"
    tests = {"test_shop.py": tests["test_shop.py"].replace("test_it", name)}
    short = audited("Fix size label formatting", parent, tests, fix, targets=(name,))
    assert (short.prompt_adds(), short.unfair) == (["label has no leading space when empty"], False)
    assert not audited("Drop the leading space of a label", parent, tests, fix, targets=(name,)).flags


def test_a_pinned_test_is_told_without_its_docstring(audited):
    parent, tests, fix = PLAIN
    half = 'def test_half():\n    """The fix calls round."""\n    n = size(25)\n    assert n == 2\n'
    task = audited(CLEAR, parent, {"test_shop.py": tests["test_shop.py"] + half}, fix, kept=("test_half",))
    assert task.prompt_adds() == ["`n = size(25); assert n == 2`"]


def test_a_method_that_was_inherited_is_not_named(audited):
    parent = "class Base:\n    def size(self): return 1\nclass Box(Base):\n    pass\n"
    fix = parent.replace("pass", "def size(self): return 2")
    tests = {"test_shop.py": "def test_it():\n    assert Box().size() == 2\n"}
    assert audited(CLEAR, {"shop.py": parent}, tests, {"shop.py": fix}).prompt_adds() == []


def test_a_fix_that_is_only_a_declaration_would_be_given_away(audited):
    task = audited(
        "Let callers pass their own kind of handler",
        {"a.go": "package a\ntype Handler func(n int)\n"},
        {"a_test.go": "package a\nfunc TestIt(t *testing.T) {\n\tvar _ Handler = own\n}\n"},
        {"a.go": "package a\ntype Handler = func(n int)\n"},
        targets=("TestIt",),
    )
    assert task.left_out == "quotes_fix"
