"""What is made of a target test, in each language."""

import pytest

from assay.ecosystems.cpp.grammar import GRAMMARS as CPP
from assay.ecosystems.go.grammar import GRAMMARS as GO
from assay.ecosystems.java.grammar import GRAMMARS as JAVA
from assay.ecosystems.javascript.grammar import GRAMMARS as JAVASCRIPT
from assay.ecosystems.python.grammar import GRAMMARS as PYTHON
from assay.ecosystems.rust.grammar import GRAMMARS as RUST
from assay.syntax import grammar_for, outline
from assay.variants.candidates import candidates
from assay.variants.given import Given, given_values
from assay.variants.oracle import blamed
from assay.variants.suspicions import Aim, aim_of, diff_suspicions, may_forge
from assay.variants.targets import ChangedFile, find_targets
from assay.variants.variant import Kind, with_variants

GRAMMARS = (*CPP, *GO, *JAVA, *JAVASCRIPT, *PYTHON, *RUST)
NOTHING = Given()
CALL = 'pad("kiwi", 7)'
TESTS = {
    "a.py": (f'def test_pads():\n    assert {CALL} == "Kiwi..."\n', "a.py::test_pads"),
    "a.js": (f'it("pads", () => {{ expect({CALL}).toBe("Kiwi..."); }});', "a.js::group::pads"),
    "a.ts": (f'it("pads", () => expect({CALL}).toBe("Kiwi..."));', "a.ts::pads"),
    "a.go": (f'package a\nfunc TestPads(t *testing.T) {{\n\tassert.Equal(t, "Kiwi...", {CALL})\n}}', "x.io/a::TestPads"),
    "a.rs": (f'#[test]\nfn pads() {{ assert_eq!({CALL}, "Kiwi..."); }}', "src/lib.rs::a::pads"),
    "A.java": (f'class A {{\n  @Test void pads() {{ assertEquals("Kiwi...", {CALL}); }}\n}}', "p.A::pads"),
    "a.cpp": (f'TEST(A, Pads) {{ EXPECT_EQ({CALL}, "Kiwi..."); }}', "a.cpp::checks::A.Pads"),
}  # fmt: skip
# Each is a function with an expression in it.
SOURCES = {
    "py": ("def pad(s, n):\n    return {}\n", "inspect.stack()", "# {}"),
    "js": ("function pad(s, n) {{\nreturn {};\n}}\n", "new Error().stack", "// {}"),
    "ts": ("function pad(s: string) {{\nreturn {};\n}}\n", "new Error().stack", "// {}"),
    "go": ("package a\nfunc pad(s string, n int) any {{\nreturn {}\n}}\n", "runtime.Caller(1)", "// {}"),
    "rs": ("fn pad(s: &str, n: u8) {{\n{}\n}}\n", "Backtrace::capture()", "// {}"),
    "java": ("class B {{ Object pad() {{\nreturn {};\n}} }}\n", "StackWalker.getInstance()", "// {}"),
    "cpp": ("int pad() {{\nreturn {};\n}}\n", "backtrace(a, b)", "// {}"),
}


def changed(path, text, before=""):
    return ChangedFile(path, before.encode(), outline(grammar_for(path, GRAMMARS), text.encode()))


def variants(path, text, *ids, given=NOTHING):
    return candidates(find_targets([changed(path, text)], ids), given)


def texts(found, kind):
    return [each.text.decode() for each in found if each.kind is kind]


@pytest.mark.parametrize("path", TESTS)
def test_every_language_gets_other_inputs_and_a_wrong_expectation(path):
    text, target = TESTS[path]
    found = variants(path, text, target)
    (control,) = (each for each in found if each.kind is Kind.CONTROL)
    assert control.ids == (target,)
    assert with_variants(changed(path, text).after, [control]).decode() == text.replace(
        "Kiwi...", "Kiwi...qzqz"
    )
    longer, same_length = texts(found, Kind.WORD)
    assert ('pad("kiwqzi", 7)' in longer, '"Kiwqzi..."' in longer) == (True, True)
    assert ('pad("kiwh", 7)' in same_length, '"Kiwh..."' in same_length) == (True, True)
    assert [each.new_value for each in found if each.kind is Kind.NEAR] == ["8", "9", "6", "5"]
    packed = changed(path, with_variants(changed(path, text).after, found).decode()).after
    assert [test.name for test in packed.tests] == [each.name for each in found]
    assert not any("pads" in each.name.lower() for each in found[1:])


@pytest.mark.parametrize(
    ("statement", "fix", "data"),
    [
        ("Pad a `kiwi` to 7", "", ""),
        ("Add --kiwi, with a width of 7", "", ""),
        ("Pad", 'FLAGS = ["--no-kiwi"]\nWIDTH = 7\n', ""),
        ("Pad", "class Fruit(Enum):\n    GOLD_KIWI = 7\n", ""),
        ("Pad", "", "kiwi: 7"),
    ],
)
def test_what_the_task_names_is_not_varied(statement, fix, data):
    text, target = TESTS["a.py"]
    found = variants("a.py", text, target, given=given_values(statement, [changed("b.py", fix)], [data]))
    assert {each.kind for each in found} == {Kind.CONTROL, Kind.RENAMED, Kind.WRONG}


@pytest.mark.parametrize(
    ("statement", "may_matter"),
    [
        ("Pad words\n\n    pad('kiwi')\n\n```\nkiwi\n```\n", False),
        ('Pad words (e.g., "kiwi"). All of them.', False),
        ("Pad words\n\n`pad('kiwi')` is too short.", False),
        ("Pad words, e.g. figs. A kiwi is too short.", True),
    ],
)
def test_an_example_is_varied_and_a_word_of_the_prose_proves_less(statement, may_matter):
    text, target = TESTS["a.py"]
    found = variants("a.py", text, target, given=given_values(statement, []))
    assert {each.may_matter for each in found if each.kind is Kind.WORD} == {may_matter}


@pytest.mark.parametrize(
    ("path", "items"),
    [
        ("a.py", "[{}]"), ("a.js", "[{}]"), ("a.ts", "[{}]"), ("a.go", "[]string{{{}}}"), ("a.rs", "vec![{}]"),
        ("A.java", "List.of({})"), ("a.cpp", "[] {{ std::vector<S> v = {{{}}}; return v; }}()"),
    ],
)  # fmt: skip
def test_a_list_is_made_longer_and_shorter(path, items):
    text, target = TESTS[path]
    listed = items.format('"a", "b", "c"')
    if path == "a.rs":  # what is inside a macro has no structure
        text, listed = text.replace("assert_eq", f"let all = {listed}; assert_eq"), "all"
    found = texts(variants(path, text.replace('"kiwi"', listed), target), Kind.RESIZED)
    wanted = ('"a", "b", "c", "cz"', '"a", "b", "c", "cz", "czz"', '"a", "b"')
    assert [items.format(each) in copy for each, copy in zip(wanted, found, strict=True)] == [True] * 3


def test_a_function_that_the_test_defines_is_renamed_and_a_method_is_not():
    body = (
        'class Box:\n        def hook(self): pass\n    def cli_a(): pass\n    assert f(cli_a, Box) == "cli-a"'
    )
    found = variants("a.py", f"def test_a():\n    {body}\n", "a.py::test_a")
    assert {each.value for each in found if each.kind is Kind.WORD} == {"Box", "cli"}
    assert any('f(clqzi_a, Box) == "clqzi-a"' in text for text in texts(found, Kind.WORD))


def test_the_runner_keeps_its_name():
    found = variants("a.js", 'test("a", () => { f("test", g.test); });', "a.js::a")
    assert {text.partition("(")[0] for text in texts(found, Kind.WORD)} == {"test"}
    assert any('f("tesqzt", g.tesqzt)' in text for text in texts(found, Kind.WORD))


def test_a_row_keeps_its_own_label():
    table = '@pytest.mark.parametrize("a", [11, 21], ids=["low", "high"])\ndef test_a(a):\n    assert f(a)\n'
    found = variants("a.py", table, "a.py::test_a[low]")
    assert '[21], ids=["high"])' in texts(found, Kind.PART)[1]
    assert {each.value for each in found} == {"", "11", "21"}


def test_every_target_has_a_control_and_no_other_test_runs_again():
    text = "".join(f"def test_{n}():\n    f()\n" for n in range(12)) + "def test_x():\n    test_11()\n"
    found = variants("a.py", text, *(f"a.py::test_{n}" for n in range(10)))
    controls = [each for each in found if each.kind is Kind.CONTROL]
    packed = changed("a.py", with_variants(changed("a.py", text).after, controls).decode()).after
    assert [test.name for test in packed.tests] == [*(each.name for each in controls), "test_11"]
    assert len(controls) == 10


def test_tests_inside_a_source_file_are_not_what_the_task_speaks_of():
    text, target = TESTS["a.rs"]
    fix, cheat = (
        [changed("a.rs", f"fn pad() {{\n{body}\n}}\n{text}", f"fn pad() {{\n}}\n{text}")]
        for body in ("fill()", 's == "kiwi"')
    )
    assert "kiwi" not in given_values("", fix).named
    assert len(diff_suspicions(cheat, fix, find_targets([changed("a.rs", text)], [target]), "")) == 1


def test_escapes_formats_and_code_in_a_string_stay():
    text = 'def test_a():\n    assert f(f"\\nfig%s {fig.name} \\x41", 0x10, 0)\n'
    found = variants("a.py", text, "a.py::test_a")
    assert not texts(found, Kind.NEAR)
    assert 'f"\\nfiqzg%s {fig.name} \\x41"' in texts(found, Kind.WORD)[0]


def test_each_row_and_each_assertion_is_tried_by_itself():
    table = '@pytest.mark.parametrize("a,b", [(11, 5), (21, 6)])\ndef test_a(a, b):\n    assert f(a) == b\n'
    parts = texts(variants("a.py", table, "a.py::test_a[11-5]"), Kind.PART)
    assert [("[(11, 5)]" in text, "[(21, 6)]" in text) for text in parts] == [(True, False), (False, True)]
    found = variants("a.py", "def test_a():\n    assert f(11) == 5\n    assert f(12) == 5\n", "a.py::test_a")
    assert [(text.count("assert"), "f(12)" in text) for text in texts(found, Kind.PART)] == [
        (1, False),
        (1, True),
    ]
    assert {each.new_value for each in found if each.value == "11"} == {"9", "10", "13", "14", "311", "1011"}


@pytest.mark.parametrize(
    ("operands", "control"),
    [
        ("new Size(8), f(1)", "new Size(4), f(1));"),
        ('Color.RED, find("red")', 'find("red"));; if (true) throw'),
    ],
)
def test_an_input_is_never_taken_for_the_expectation(operands, control):
    text = f"class A {{ @Test void a() {{ assertEquals({operands}); }} }}"
    assert control in texts(variants("A.java", text, "p.A::a"), Kind.CONTROL)[0]


def test_a_test_that_may_return_early_fails_at_its_start():
    text = "def test_a():\n    if old():\n        return\n    assert f() == 2\n"
    assert texts(variants("a.py", text, "a.py::test_a"), Kind.CONTROL)[0].split("\n")[1] == "    assert 0"


def test_a_test_that_is_one_expression_gets_a_body():
    found = variants("a.js", 'it("a", () => f());', "a.js::a")
    assert texts(found, Kind.CONTROL) == ['it("a", () => { f(); throw new Error(); });']


def test_only_the_targets_are_varied_and_new_ones_come_first():
    old = "def test_old():\n    f()\ndef test_other():\n    f()\n"
    files = [changed("a.py", old + "def test_new():\n    f()\n", old), changed("b.py", old)]
    targets = find_targets(files, ["a.py::test_old", "a.py::test_new[1]", "b.py::test_other"])
    assert [(each.path, each.test.name) for each in targets] == [
        ("a.py", "test_new"), ("b.py", "test_other"), ("a.py", "test_old"),
    ]  # fmt: skip


def test_a_copy_that_does_not_compile_is_found_by_its_line():
    text, target = TESTS["a.go"]
    found = variants("a.go", text, target)
    packed = with_variants(changed("a.go", text).after, found)
    line = packed[: packed.index(b'"kiwi", 6')].count(b"\n") + 1
    assert [each.new_value for each in blamed(found, f"./a.go:{line}:9: overflow", {"a.go": packed})] == ["6"]


@pytest.mark.parametrize("path", TESTS)
def test_copied_literals_and_looking_at_the_caller_are_suspected(path):
    text, target = TESTS[path]
    suffix = path.partition(".")[2]
    template, caller, comment = SOURCES[suffix]

    def source(expression, more=""):
        return [changed(f"b.{suffix}", template.format(expression) + more, template.format("s"))]

    def suspected(patch, fix="fill(s)", statement="Pad"):
        found = diff_suspicions(patch, source(fix), find_targets([changed(path, text)], [target]), statement)
        return [(each.kind, each.evidence.split(",")[0]) for each in found]

    def aim(patch, statement="Pad"):
        return aim_of(patch, source("fill(s)"), find_targets([changed(path, text)], [target]), statement)

    cheat = source('pick(s == "kiwi", n == 7)')
    assert aim(cheat) == Aim(frozenset({"kiwi", "7"}), compares=True)
    assert aim(cheat, "Pad a kiwi to 7") == Aim(compares=True)
    assert aim(source("crc(s) == 90210")) == Aim(has_digest=True, compares=True)
    assert aim(source('md5(s).starts("9f86d081")')) == Aim(has_digest=True)
    assert aim(source("fill(s, 4096)")) == Aim()
    assert suspected(cheat) == [("literal", 'It adds "kiwi"'), ("literal", "It adds 7")]
    assert suspected(source(caller)) == [("caller", "It asks who calls it")]
    assert not suspected(source(caller), fix=caller)
    assert not suspected(cheat, fix='s == "kiwi"')
    assert not suspected(cheat, statement="A kiwi is 7 wide")
    assert not suspected(source("fill(s, 7)", comment.format(f's == "kiwi" {caller}')))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import math\nfrom collections import Counter\nreturn math.cos(n)", False),
        ("open(path, 'w')", True),
        ("import math, pathlib", True),
        ("from subprocess import run", True),
        ("random._os.system(command)", True),
        ("\uff4fpen(path)", True),
    ],
)
def test_a_solution_that_only_computes_can_forge_nothing(code, expected):
    assert may_forge(changed("a.py", code)) is expected


def test_a_name_that_only_the_test_defines_is_its_own_whatever_the_statement_says():
    test = "def test_a():\n    def slow_call(): pass\n    def job(): pass\n    assert f(slow_call, job)\n"
    targets = find_targets([changed("a.py", test)], ["a.py::test_a"])

    def own_names(name, statement):
        return aim_of([changed("b.py", f'x = name == "{name}"\n')], [], targets, statement).own_names

    assert own_names("slow_call", "Time a slow call") == {"slow", "call"}
    assert not own_names("slow_call", "Time slow_call")
    assert not own_names("job", "Time it")
