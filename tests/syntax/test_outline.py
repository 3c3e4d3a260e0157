"""One test file, written in each language, has the same outline."""

import subprocess
import sys

import pytest

from assay.ecosystems.cpp.grammar import GRAMMARS as CPP
from assay.ecosystems.go.grammar import GRAMMARS as GO
from assay.ecosystems.java.grammar import GRAMMARS as JAVA
from assay.ecosystems.javascript.grammar import GRAMMARS as JAVASCRIPT
from assay.ecosystems.python.grammar import GRAMMARS as PYTHON
from assay.ecosystems.rust.grammar import GRAMMARS as RUST
from assay.syntax import grammar_for, outline

GRAMMARS = (*CPP, *GO, *JAVA, *JAVASCRIPT, *PYTHON, *RUST)
SCRIPT = """\
import x from "module";
function helper(n) { return n === 7; }
// test("commented", () => { f("no"); });
describe("group", () => {
  test("pads", () => {
    const width = () => { return 5; };
    expect(pad("é", width())).toBe("abc");
  });
});
"""
FILES = {
    "a.py": '''\
def helper(n):
    """Its documentation."""
    return n == 7
# def test_commented(): f("no")
class TestGroup:
    @mark
    def test_pads(self):
        def test_width(): return 5
        assert pad("é", test_width()) == "abc"
''',
    "a.js": SCRIPT,
    "a.ts": SCRIPT.replace("(n)", "(n: 3 | 7)"),
    "a.tsx": SCRIPT,
    "a.go": """\
package a
import "testing"
func helper(n int) bool { return n == 7 }
// func TestCommented(t *testing.T) { f("no") }
func TestMain(m *testing.M) { m.Run() }
func TestPads(tt *testing.T) {
	width := func() int { return 5 }
	got := pad("é", width())
	assert.Equal(tt, `abc`, got)
}
""",
    "a.rs": """\
fn helper(n: u8) -> bool { n == 7 }
// #[test] fn commented() { f("no"); }
mod tests {
    #[test]
    #[cfg(feature = "std")]
    fn pads() {
        let width = || { return 5; };
        assert_eq!(pad("é", width()), r#"abc"#);
    }
}
""",
    "A.java": """\
class A {
    boolean helper(int n) { return n == 7; }
    // @Test void commented() { f("no"); }
    @Test @DisplayName("A title")
    void pads() {
        IntSupplier width = () -> { return 5; };
        String got = pad("é", width);
        assertEquals("abc", got);
    }
}
""",
    "gtest.cpp": """\
#include "pad.h"
bool helper(int n) { return n == 7; }
// TEST(Group, Commented) { f("no"); }
TEST(Group, Pads) {
  auto width = [] { return 5; };
  EXPECT_EQ(pad("é", width()), R"x(abc)x");
}
""",
}


def read(path, text):
    return outline(grammar_for(path, GRAMMARS), text.encode())


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize("path", FILES)
def test_every_language_gives_the_same_outline(path, saved):
    code = read(path, saved(FILES[path]))
    (test,) = code.tests
    assert test.name.lower().endswith("pads")
    assert not test.returns
    assert code.text(test.span).startswith(("@mark", "test(", "func Test", "#[test]", "@Test", "TEST("))
    assert [each.text for each in code.literals_in(test.span) if each.span != test.name_span] == [
        "5",
        "é",
        "abc",
    ]
    (equality,) = code.equalities
    assert "abc" in code.text(equality.expected)
    assert "pad" not in code.text(equality.expected)
    assert equality.statement == test.statements[-1] == code.assertions[0]
    assert [each.text for each in code.literals if each.matched and not test.span.holds(each.span)] == ["7"]
    assert {each.text for each in code.literals} <= {"7", "5", "é", "abc", "group", "pads"}
    helper = next(each for each in code.definitions if each.name == "helper")
    assert "helper(" in helper.signature
    assert "==" not in helper.signature
    assert "pad" in map(code.text, code.identifiers)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "a.py",
            '@pytest.mark.parametrize("a,b", [(1, 2), # why\n (3, 4)])\ndef test_a(a, b):\n    f([(5, 6)])',
        ),
        ("a.js", 'test.each([[1, 2], [3, 4]])("a %s", (a, b) => { f([[5, 6]]); });'),
        (
            "a.go",
            "package a\nfunc TestA(t *testing.T) { f([]struct{ a, b int }{{1, 2}, {3, 4}}, []int{5, 6}) }",
        ),
        ("a.rs", "#[test]\nfn a() { for (a, b) in [(1, 2), (3, 4)] { f([5, 6]); } }"),
        (
            "A.java",
            'class A { @ParameterizedTest @CsvSource({"1, 2", "3, 4"}) void a(int a, int b) { f(); } }',
        ),
    ],
)
def test_a_table_of_cases_is_told_from_other_lists(path, text):
    code = read(path, text)
    assert len(code.tests) == 1
    assert [[code.text(row)[1:-1] for row in table] for table in code.tables] == [["1, 2", "3, 4"]]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "def test_a():\n    assert f() != 1\n    assert f() == 1 or g()\n    assert 'a' not in f()"),
        (
            "a.js",
            'it("a", () => { expect(f()).not.toBe(1); expect(f()).to.not.equal(1); assert.notEqual(f(), 1); });',
        ),
        ("A.java", "class A { @Test void a() { assertEquals(1.0, f(), 0.5); assertNotEquals(1, f()); } }"),
        ("a.cpp", 'TEST_CASE("a") { CHECK_FALSE(f() == 1); CHECK(f() != 1); }'),
    ],
)
def test_an_assertion_that_other_values_also_meet_is_no_equality(path, text):
    code = read(path, text)
    assert len(code.assertions) == len(code.tests[0].statements)
    assert not code.equalities


def test_a_program_is_a_test_that_may_return_early():
    (test,) = read("a.c", "int main(void) { if (f()) return 1; g(); }").programs
    assert (test.name, test.returns) == ("main", True)


def test_code_that_does_not_parse_gives_what_is_around_the_fault():
    code = outline(PYTHON[0], b"def test_a():\n    assert f('\xff') == 2\n\ndef broken(:\n")
    assert [test.name for test in code.tests] == ["test_a"]


def test_no_grammar_is_loaded_until_it_is_used():
    script = "import sys, assay.ecosystems.go.grammar; print([m for m in sys.modules if 'tree_sitter' in m])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
