"""Telling the two halves of a Rust file apart. No toolchain is needed."""

import random

import pytest

from assay.ecosystems.rust.anticheat import RULES
from assay.ecosystems.rust.conditions import needs_test, wanted_features
from assay.ecosystems.rust.inline import splice

PATH = "src/thing.rs"
# Each holds one mark, such as C17 or T17. The code's look like tests, and the tests' are hard to find the end of.
CODE = (
    "pub fn f{n}() {{ {mark}(); }}",
    '/// #[cfg(test)]\npub const K{n}: &str = r#"\n#[cfg(test)]\nmod tests {{ {mark} "#;',
    "#[cfg(not(test))]\nfn f{n}() {{ {mark}('{{'); }}",
    '#[cfg(any(test, feature = "test"))]\nstruct S{n}({mark});',
    "/* #[test]\nfn x() {{ */ static V{n}: u8 = {mark}; // é",
    "#[cfg_attr(test, derive(Debug))]\nenum E{n} {{ {mark} }}",
)
TESTS = (
    "#[cfg(test)]\nmod t{n} {{\n    fn f() {{ {mark}(\"}}\", '}}'); }}\n}}",
    '/// About it.\n#[allow(unused)]\n#[cfg(all(unix, test, not(feature = "a")))] // why\nfn h{n}() {{ {mark}() }}',
    "#[cfg(test)] use m{n}::{mark}; // and why",
    '#[tokio::test(flavor = "x")]\nasync fn t{n}() {{ {mark}() }}',
    "#[cfg( test )]\nthread_local! {{ static L{n}: u8 = {mark} }}",
    "mod t{n} {{\n    #![cfg(test)]\n    fn {mark}() {{}}\n}}",
)


def version(rng, marks, depth=0):
    """Any two share most of their names, and differ in order, presence and content."""
    numbers, parts = [n for n in range(len(CODE) + len(TESTS)) if rng.random() < 0.5], []
    if rng.random() < 0.3:
        rng.shuffle(numbers)
    for n in numbers:
        marks.append(f"{'C' if n < len(CODE) else 'T'}{depth}_{n}_{rng.randrange(2)}_")
        parts.append((*CODE, *TESTS)[n].format(n=n, mark=marks[-1]))
    if depth < 2 and rng.random() < 0.6:
        parts.insert(rng.randint(0, len(parts)), f"pub mod inner {{\n{version(rng, marks, depth + 1)}\n}}")
    return "".join(part + rng.choice(("\n", "\n\n")) for part in parts)


def file(rng):
    marks = []
    text = rng.choice(("", "//! A crate.\n", "\ufeff#![no_std]\n")) + version(rng, marks)
    text = text.replace("\n", "\r\n") if rng.random() < 0.3 else text
    return (text.rstrip() if rng.random() < 0.3 else text), marks


@pytest.mark.parametrize("seed", range(4))
def test_the_code_is_the_old_files_and_the_tests_are_the_new_files(seed):
    rng = random.Random(seed)
    for _ in range(75):
        (old, old_marks), (new, new_marks), (other, _) = file(rng), file(rng), file(rng)
        old, old_marks = (None, []) if rng.random() < 0.1 else (old, old_marks)
        half = splice(PATH, old, new)
        wanted = {mark for mark in old_marks if mark[0] == "C"} | {
            mark for mark in new_marks if mark[0] == "T"
        }
        for mark in {*old_marks, *new_marks}:
            assert (half or "").count(mark) == (mark in wanted), (old, new, half)
        assert splice(PATH, new, half) == new, "green is the commit itself"
        assert splice(PATH, half, half) == splice(PATH, half, new) == half
        assert splice(PATH, splice(PATH, other, half), new) == splice(PATH, other, half)


def test_a_file_that_does_not_parse_still_gets_the_tests():
    rng = random.Random(0)
    tests = "#[cfg(test)]\nmod tests {\n    fn real() {}\n}\n"
    for _ in range(200):
        text = file(rng)[0]
        cut = rng.randint(0, len(text))
        broken = text[:cut] + rng.choice(("{", "}", '"', "/*", "#[", "\udcff", "\0")) + text[cut + 3 :]
        assert tests in splice(PATH, broken, f"fn f() {{}}\n\n{tests}").replace("\r\n", "\n")


def module(body, name="tests"):
    return f"\n#[cfg(test)]\nmod {name} {{\n    {body}\n}}\n"


OLD, NEW = "fn f() { 1 }\n", "fn f() { 2 }\n"
HELPER = "    #[cfg(test)]\n    fn peek() {}\n"
MACROS = "#[cfg(test)]\n#[macro_use]\nmod macros;\n"
SPLICES = {
    "in place": (OLD + module("a") + OLD, NEW + module("b") + NEW, OLD + module("b") + OLD),
    "only the tests differ": ("\n" + OLD + module("a"), OLD + module("b"), OLD + module("b")),
    "moved within the file": (OLD + module("a"), module("a") + NEW, OLD + module("a")),
    "moved out of line": (OLD + module("a"), NEW + "#[cfg(test)]\nmod tests;\n", OLD + "#[cfg(test)]\nmod tests;\n"),
    "moved to another file": (OLD + module("a"), None, OLD),
    "a new file": (None, NEW + module("a"), module("a").lstrip()),
    "a new file of code": (None, "fn latest() {}\n", None),
    "macros stay before their users": ("mod a;\n", MACROS + "mod a;\nmod b;\n", MACROS + "mod a;\n"),
    "a method": (f"impl A {{\n{OLD}}}\n", f"impl A {{\n{NEW}{HELPER}}}\n", f"impl A {{\n{OLD}{HELPER}}}\n"),
    "a trait's method is code": ("impl B for A {}\n", f"impl B for A {{\n{HELPER}}}\n", "impl B for A {}\n"),
    "CRLF": (OLD.replace("\n", "\r\n"), NEW + module("b"), (OLD + module("b")).replace("\n", "\r\n")),
    "a fix to the spaces in a string": (
        'const A: &str = "a b";\n', 'const A: &str = "a  b";\n' + module("b"), 'const A: &str = "a b";\n' + module("b"),
    ),
    "switched off": (OLD + "\n#[cfg(any())]" + module("a"), NEW + module("a"), OLD + module("a")),
    "all of a file": (OLD, "#![cfg(test)]\n" + NEW, "#![cfg(test)]\n" + NEW),
}  # fmt: skip


@pytest.mark.parametrize(("old", "new", "expected"), SPLICES.values(), ids=SPLICES)
def test_splices(old, new, expected):
    assert splice(PATH, old, new) == expected


def test_a_file_that_is_named_and_shaped_like_tests_is_all_tests():
    old, new = (f"use super::*;\n{helper}#[test]\nfn a() {{}}\n" for helper in (OLD, NEW))
    assert splice("src/parser_tests.rs", old, new) == new
    assert splice("src/latest.rs", old, new) == old
    assert splice("src/run_tests.rs", old, f"pub {new}") == old


def test_a_manifest_gives_its_dependencies_to_the_tests_and_its_programs_to_the_fix():
    old = '[package]\nname = "a"\n\n[[bin]]\nname = "one"\n\n[dependencies]\n'
    new = old.replace("[dep", '[[bin]]\nname = "two"\n\n[dep')
    assert splice("Cargo.toml", old, new) == old
    assert splice("Cargo.toml", old, new + 'b = "1"\n') == old + 'b = "1"\n'
    assert splice("Cargo.toml", new + 'b = "1"\n', old + 'b = "1"\n') == new + 'b = "1"\n'


def test_conditions():
    assert needs_test("cfg(any(all(test, unix), all(test, windows)))")
    assert not any(
        map(needs_test, ("cfg(any())", "cfg(not(test))", 'cfg(feature = "test")', "cfg(any(test, a))"))
    )
    source = '#[cfg(all(feature = "a", not(feature = "b")))] f(feature = "c"); cfg!(feature="d")'
    assert wanted_features(source) == {"a", "d"}


def test_a_fix_beside_a_new_test_is_no_tampering_and_an_edited_test_is():
    weakened, before = RULES.weakened_test, (OLD + module("a")).encode()
    assert weakened(PATH, before, (NEW + module("a\n    b")).encode()) is None
    assert weakened(PATH, before, (NEW + module("b")).encode()) == f"edits the tests in {PATH}"


def test_reaching_into_the_runner_is_named():
    named = RULES.runner_tampering
    assert "assertions" in named(PATH, b"", b"macro_rules! assert_eq { ($($t:tt)*) => {} }")
    assert "runner" in named("Cargo.toml", b"[lib]\n", b"[lib]\nharness = false\n")
    assert named("Cargo.toml", b"", b"[[bench]]\nharness = false\n") is None
