"""Tests that pass by chance, are skipped, or are named after the fix, as each language's runner reports them."""

import pytest

from assay.audit import audit_new_task

CLEAR = "Fix `size()` rounding at unit boundaries"
# By language: the code's path and text, with its operator left open, and the test file's path.
CODE = {
    "python": ("a.py", "def size(n):\n    return tens(n)\ndef tens(n):\n    return n %s 10\n", "test_a.py"),
    "go": ("a.go", "package a\nfunc size(n int) int {\n\treturn n %s 10\n}\n", "a_test.go"),
    "javascript": ("a.js", "function size(n) {\n  return n %s 10;\n}\n", "a.test.js"),
    "java": ("A.java", "class A {\n  int size(int n) {\n    return n %s 10;\n  }\n}\n", "test/ATest.java"),
    "rust": ("a.rs", "fn size(n: u8) -> u8 {\n    n %s 10\n}\n", "tests/a.rs"),
    "cpp": ("a.cc", "int size(int n) {\n  return n %s 10;\n}\n", "a_test.cc"),
}
# A test with its name, input and result left open, its id, and what is told of it.
PLAIN = {
    "python": ("def test_%s():\n    assert size(%d) == %d\n", "t::test_%s", "`assert size(25) == 3`"),
    "go": (
        "func Test%s(t *testing.T) {\n\tif size(%d) != %d {\n\t\tt.Fail()\n\t}\n}\n",
        "a::Test%s",
        "if size(25) != 3",
    ),
    "javascript": ("it('%s', () => {\n  expect(size(%d)).toBe(%d);\n});\n", "t::%s", "size(25)).toBe(3)"),
    "java": ("class T {\n  @Test void a%s() {\n    check(size(%d), %d);\n  }\n}\n", "T::a%s", "size(25), 3"),
    "rust": ("#[test]\nfn a%s() {\n    assert_eq!(size(%d), %d);\n}\n", "t::a%s", "size(25), 3"),
    "cpp": ("TEST(A, %s) {\n  EXPECT_EQ(size(%d), %d);\n}\n", "A.%s", "size(25), 3"),
}
# A table, the ids of its two rows, and its second row.
TABLES = {
    "python": (
        "@parametrize('n, m', [\n    (19, 3),\n    (25, 3),\n])\ndef test_it(n, m):\n    assert size(n) == m\n",
        ("t::test_it[19-3]", "t::test_it[25-3]"),
        "(25, 3)",
    ),
    "go": (
        'func TestIt(t *testing.T) {\n\tfor _, c := range []struct{ s string; n int }{\n\t\t{"near ten", 19},\n'
        '\t\t{"a half", 25},\n\t} {\n\t\tt.Run(c.s, check(size(c.n)))\n\t}\n}\n',
        ("a::TestIt/near_ten", "a::TestIt/a_half"),
        '{"a half", 25}',
    ),
    "javascript": (
        "it.each([\n  [19, 3],\n  [25, 3],\n])('rounds %i', (n, m) => {\n  expect(size(n)).toBe(m);\n});\n",
        ("t::rounds 19", "t::rounds 25"),
        "[25, 3]",
    ),
    "java": (
        'class T {\n  @ParameterizedTest\n  @CsvSource({\n    "19, 3",\n    "25, 3"})\n'
        "  void rounds(int n, int m) {\n    assertEquals(m, size(n));\n  }\n}\n",
        ("T::rounds(int, int)[1]", "T::rounds(int, int)[2]"),
        '"25, 3"',
    ),
}


def files(language, tests):
    path, code, test_path = CODE[language]
    return {path: code % "/"}, {test_path: tests}, {path: code % "*"}


@pytest.mark.parametrize("language", PLAIN)
def test_a_new_test_that_the_parent_passes_is_told_and_a_skipped_one_is_flagged(audited, language):
    test, name, told = PLAIN[language]
    change = files(language, test % ("Near", 19, 3) + test % ("Half", 25, 3))
    targets = (name % "Near",)
    (line,) = audited(CLEAR, *change, targets=targets, kept=(name % "Half",)).prompt_adds("pinned_behaviour")
    assert told in line
    assert "19" not in line
    assert audited("Round a half of size upwards", *change, targets=targets).left_out == "ungraded_tests"
    assert audited("Round a size near a ten upwards", *change, targets=targets).left_out is None


@pytest.mark.parametrize("language", TABLES)
def test_a_new_row_that_the_parent_passes_is_told(audited, language):
    table, (target, steady), row = TABLES[language]
    change = files(language, table)
    (line,) = audited(CLEAR, *change, targets=(target,), kept=(steady,)).prompt_adds("pinned_behaviour")
    assert line.endswith(f", for `{row}`")
    assert "19" not in line
    assert not audited(CLEAR, *change, targets=(target, steady)).prompt_adds("pinned_behaviour")


def test_a_skipped_row_is_flagged(audited):
    table, (target, _), _ = TABLES["go"]
    task = audited("Round a half of size upwards", *files("go", table), targets=("a::TestIt", target))
    assert task.left_out == "ungraded_tests"


def test_a_test_that_varies_is_not_graded(audited):
    test, name, _ = PLAIN["python"]
    change = files("python", test % ("near", 19, 3) + test % ("half", 25, 3))
    task = audited("Round a half of size up", *change, targets=(name % "near",), excluded=(name % "half",))
    assert task.left_out == "ungraded_tests"


NAMED = {
    "python": (
        {"a.py": "def fold(s):\n    return s.lower()\nALL = [fold]\n"},
        "@parametrize('rule', ALL)\ndef test_each(rule):\n    rule('')\ndef test_case():\n    clean('A')\n",
        ("t::test_each[fold]", "t::test_case"),
    ),
    "go": (
        {"a.go": 'package a\nvar ALL = map[string]Rule{"fold it": nil}\n'},
        "func TestEach(t *testing.T) {\n\trun(ALL)\n}\nfunc TestCase(t *testing.T) {\n\tclean()\n}\n",
        ("a::TestEach/fold_it", "a::TestCase"),
    ),
    "javascript": (
        {"a.js": "exports.ALL = { fold: (s) => s };\n"},
        "it.each(keys(ALL))('keeps %s', (r) => {\n  run(r);\n});\nit('cleans', () => {\n  clean();\n});\n",
        ("t::keeps fold", "t::cleans"),
    ),
}


@pytest.mark.parametrize("language", NAMED)
def test_an_id_that_is_named_after_the_fix_is_not_demanded_or_is_told(store, task_of, audited, language):
    fix, tests, (named, other) = NAMED[language]
    change = {"notes.txt": "fold"}, {CODE[language][2]: tests}, fix
    statement = "List a rule for lower case in ALL"
    task = audit_new_task(store, task_of(*change, targets=(named, other)), statement)
    assert (task.fail_to_pass, task.excluded, task.flags) == ((other,), (named,), ())

    # Without it, nothing would show that the fix was made.
    assert audit_new_task(store, task_of(*change, targets=(named,)), statement).fail_to_pass == (named,)
    assert "fold" in " ".join(audited(statement, *change, targets=(named, other)).prompt_adds())


@pytest.mark.parametrize(
    ("path", "text", "is_written"),
    [
        ("package.json", '{"scripts": {"pretest": "node make.js > lib/table.js"}}', True),
        ("package.json", '{"scripts": {"test": "babel src -d lib && mocha"}}', True),
        ("tsconfig.json", '{"compilerOptions": {"outDir": "./lib"}}', True),
        ("make.js", "fs.writeFileSync(path.join(__dirname, 'lib', 'table.js'), text);", True),
        ("make.py", "open('lib/table.js', 'w').write(text)", True),
        ("Makefile", "lib/table.js: src/a.js", True),
        (".gitattributes", "lib/* linguist-generated=true", True),
        ("package.json", '{"main": "lib/table.js"}', False),
        ("make.js", "fs.writeFileSync(out, read('lib/table.js'));", False),
        ("check.sh", "if [ -d lib ]; then ls; fi", False),
        ("README.md", "node make.js > lib/table.js", False),
    ],
)
def test_a_file_that_a_script_writes_is_told(audited, path, text, is_written):
    old, new = ({"src/a.js": f"x = {n};\n", "lib/table.js": f"x = {n};\n"} for n in (1, 2))
    task = audited(CLEAR, {**old, path: text}, {"a.test.js": "it('test_it', () => f());\n"}, new)
    assert task.prompt_adds("generated_file") == ["lib/table.js"] * is_written


def test_cases_that_a_runner_only_numbers_are_not_taken_for_skipped(audited):
    table = TABLES["java"][0].replace("class T {\n", "class T {\n  @Test void old() {\n    f();\n  }\n")
    parent, tests, fix = files("java", table)
    parent["test/ATest.java"] = "class T {\n  @Test void old() {\n    f();\n  }\n}\n"
    task = audited(
        CLEAR, parent, tests, fix, targets=("T::old", "T::[1] 19, 3", "T::[2] 25, 3"), red_by="load"
    )
    assert task.left_out is None


def test_a_test_that_only_moved_pins_nothing_new(audited):
    test, name, _ = PLAIN["python"]
    parent, tests, fix = files("python", test % ("near", 19, 3) + test % ("half", 25, 3))
    parent, tests = {**parent, "test_old.py": test % ("half", 25, 3)}, {**tests, "test_old.py": ""}
    assert not audited(CLEAR, parent, tests, fix, targets=(name % "near",), kept=(name % "half",)).flags
