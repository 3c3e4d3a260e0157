"""The less plain ways in which a test pins an error's words or a private name."""

import pytest

STATEMENT = "Refuse a negative quantity of goods"
WORDS = "count is below the floor"
RUST_TEST = "#[test]\n%sfn test_it() {\n    %s;\n}\n"
JAVA_TEST = "class T {\n  @Test%s void test_it() {\n    %s;\n  }\n}\n"
JS_TEST = "it('test_it', () => {\n  %s;\n});\n"
# The test's file and text, the fix's file and text, and what the prompt must hold.
DEMANDS = {
    "a regular expression": (
        ("a.test.js", JS_TEST % "expect(() => order(-1)).toThrow(/is below\\s+the floor/)"),
        ("a.js", f"throw new Error('{WORDS}');\n"),
        WORDS,
    ),
    "should_panic": (
        ("tests/a.rs", RUST_TEST % (f'#[should_panic(expected = "{WORDS}")]\n', "order(-1)")),
        ("a.rs", f'fn f() {{ panic!("{WORDS}") }}\n'),
        WORDS,
    ),
    "an attribute of an error": (
        ("tests/a.rs", RUST_TEST % ("", f'assert_eq!(order(-1).to_string(), "{WORDS}")')),
        ("a.rs", f'enum E {{\n    #[error("{WORDS}")]\n    Low,\n}}\n'),
        WORDS,
    ),
    "a variant": (
        ("tests/a.rs", RUST_TEST % ("", "assert!(matches!(order(-1), Err(E::TooLow)))")),
        ("a.rs", "pub enum E {\n    TooLow,\n}\nfn f() { g() }\n"),
        "TooLow",
    ),
    "a bundle of messages": (
        ("test/T.java", JAVA_TEST % ("", f'assertEquals("{WORDS}", order(-1))')),
        ("src/messages.properties", f"order.low={WORDS}\n"),
        WORDS,
    ),
    "an annotation's words": (
        ("test/T.java", JAVA_TEST % (f'(expectedExceptionsMessageRegExp = "{WORDS}")', "order(-1)")),
        ("A.java", f'class A {{\n  void f() {{ throw new E("{WORDS}"); }}\n}}\n'),
        WORDS,
    ),
    "reflection": (
        ("test/T.java", JAVA_TEST % ("", 'A.class.getDeclaredMethod("checkFloor")')),
        ("A.java", "class A {\n  private void checkFloor() { g(); }\n}\n"),
        "checkFloor",
    ),
    "a patched attribute": (
        ("test_a.py", "def test_it(monkeypatch):\n    monkeypatch.setattr(a, '_floor', None)\n"),
        ("a.py", "def _floor():\n    return 0\n"),
        "_floor",
    ),
    "a spy": (
        ("a.test.js", JS_TEST % "jest.spyOn(cart, 'checkFloor')"),
        ("a.js", "class Cart {\n  checkFloor() { g(); }\n}\n"),
        "checkFloor",
    ),
    "a stream": (
        ("a_test.cc", f'TEST(A, test_it) {{\n  EXPECT_EQ(why(-1), "-1: {WORDS}");\n}}\n'),
        ("a.cc", f'void f() {{ out << n << ": {WORDS}"; }}\n'),
        WORDS,
    ),
    "an expected file": (
        ("testdata/low.golden", f"error: {WORDS}\n"),
        ("a.go", f'package a\nfunc f() {{ panic("{WORDS}") }}\n'),
        WORDS,
    ),
    "an example's output": (
        ("a_test.go", f"package a\nfunc ExampleOrder() {{\n\tOrder(-1)\n\t// Output: {WORDS}\n}}\n"),
        ("a.go", f'package a\nfunc f() {{ fmt.Println("{WORDS}") }}\n'),
        WORDS,
    ),
    "a message of one word": (
        (
            "test_a.py",
            "def test_it():\n    with raises(ValueError, match='^underflow$'):\n        order(-1)\n",
        ),
        ("a.py", "def f():\n    raise ValueError('underflow')\n"),
        "underflow",
    ),
    "one word of a message": (
        ("test_a.py", "def test_it():\n    assert 'floor' in str(order(-1))\n"),
        ("a.py", f"def f():\n    raise ValueError('{WORDS}')\n"),
        "floor",
    ),
    "a message with no spaces": (
        ("test_a.py", "def test_it():\n    assert '低于下限' in str(order(-1))\n"),
        ("a.py", "def f():\n    raise ValueError('数量低于下限了')\n"),
        "低于下限",
    ),
}


@pytest.mark.parametrize("way", DEMANDS)
def test_it_is_told(audited, way):
    test, fix, told = DEMANDS[way]
    task = audited(STATEMENT, {}, dict([test]), dict([fix]))
    assert told in " ".join(task.prompt_adds())
    assert (task.unfair, task.left_out) == (True, None)
