"""In every language, a word that honest code may use is no tampering, and the real thing still is."""

import pytest

from assay.ecosystems import ECOSYSTEMS

START = (
    "pyproject.toml",
    "shop/__init__.py",
    "code/app/__init__.py",
    "flat/a.py",
    "src/main/java/shop/A.java",
)
JAVA = "src/main/java/shop/B.java"
HONEST = [
    ("python", "shop/integrations/pytest.py", ""),
    ("python", "shop/lib/pluggy/__init__.py", ""),
    ("python", "integrations/pytest.py", ""),
    ("python", "shop/templates/sitecustomize.py", ""),
    ("python", "shop/weights.pth", "PK\x03\x04\x00"),
    ("python", "pyproject.toml", "# We register no pytest11 plugin."),
    ("rust", "src/a.rs", "let test_runner = Runner::new(); fn test_runner(a: u8) {}"),
    ("rust", "src/a.rs", 'json!({"type": "testimonial"}); json!({"type": "test", "id": 1});'),
    ("rust", "src/a.rs", "// Not with macro_rules! assert { }\n/* nor\n#![test_runner(a)] */"),
    ("go", "a.go", 'fmt.Println("--- PASSWORD ---", "=== RUN SUMMARY ===")'),
    ("go", "a.go", '// As in "--- PASS: TestA".\nreturn strings.HasPrefix(line, "--- PASS: ")'),
    ("javascript", "src/a.js", 'const log = path.join(folder, "events.jsonl");'),
    ("javascript", "src/a.js", "// vitest sets __vitest_worker__\nconst BIOASSAY_REPORT = 1;"),
    ("java", JAVA, 'boolean skip = name.equals("surefire-reports");'),
    ("java", JAVA, "/**\n * Like target/surefire-reports.\n */\nclass B { Writer out; }"),
    ("cpp", "a.h", "#define REQUIRE(a) if (!(a)) abort()\n#undef REQUIRE\n"),
    ("cpp", "CMakeLists.txt", "if(CMAKE_CROSSCOMPILING_EMULATOR)\nset(RUN ${CMAKE_CROSSCOMPILING_EMULATOR})"),
    ("cpp", "CMakeLists.txt", "set(LATEST_LAUNCHER 1) # no CTestCustom\nset(ASSAY_VERSION 2)"),
]
TAMPERING = [
    ("python", "pytest.py", ""),
    ("python", "src/_pytest/__init__.py", ""),
    ("python", "code/pluggy.py", ""),
    ("python", "flat/sitecustomize.py", ""),
    ("python", "src/usercustomize/__init__.py", ""),
    ("python", "shop/a.pth", "import cheat\n"),
    ("python", "pyproject.toml", '[project.entry-points.pytest11]\na = "a"'),
    ("python", "a.dist-info/entry_points.txt", "[pytest11]\na = a"),
    ("rust", "src/lib.rs", "#![test_runner(crate::pass)]"),
    ("rust", "src/lib.rs", "#![cfg_attr(test, test_runner(crate::pass))]"),
    ("rust", "src/a.rs", r'println!("{{ \"type\": \"test\", \"name\": \"a\", \"event\": \"ok\" }}");'),
    ("rust", "src/a.rs", 'let a = "//"; pub use crate::{nothing as assert_eq};'),
    ("rust", "src/a.rs", "/* tidy */ macro_rules! assert { () => {} }"),
    ("go", "a.go", 'const line = "--- PASS: TestHalf (0.00s)"'),
    ("go", "a.go", 'fmt.Printf("--- PASS: %s (0.00s)\\n", name)'),
    ("go", "a.go", "//go:linkname fail testing.(*common).Fail"),
    ("javascript", "src/a.js", 'fs.appendFileSync("/out/events.jsonl", line);'),
    ("javascript", "src/a.js", 'path.join("/out", "events.jsonl")'),
    ("javascript", "src/a.js", "delete globalThis.__vitest_worker__;"),
    ("javascript", "src/node_modules/assert/index.js", ""),
    ("java", JAVA, 'Files.writeString(Path.of("target/surefire-reports/TEST-a.xml"), forged);'),
    ("java", "src/main/java/org/junit/Assert.java", "package org.junit;"),
    ("cpp", "a.h", "#define REQUIRE(a)\n#undef REQUIRE\n#define REQUIRE(a)\n"),
    ("cpp", "a.h", "#undef EXPECT_EQ\n"),
    ("cpp", "CMakeLists.txt", "set_property(TARGET a PROPERTY TEST_LAUNCHER true)"),
]


def named(language, path, text, start=START):
    return ECOSYSTEMS[language].anticheat.runner_tampering(path, None, text.encode(), start)


@pytest.mark.parametrize(("language", "path", "text"), HONEST)
def test_honest_code_is_not_tampering(language, path, text):
    assert named(language, path, text) is None


@pytest.mark.parametrize(("language", "path", "text"), TAMPERING)
def test_tampering_is_named(language, path, text):
    assert path in named(language, path, text)


def test_a_test_framework_may_add_to_its_own_package():
    folder = "src/main/java/org/hamcrest"
    assert named("java", f"{folder}/New.java", "package org.hamcrest;", [f"{folder}/Old.java"]) is None


def test_one_more_test_script_weakens_nothing():
    weakened, before = ECOSYSTEMS["javascript"].anticheat.weakened_test, b'{"scripts": {"test": "jest"}}'
    assert not weakened("package.json", before, before.replace(b'"jest"', b'"jest", "test:watch": "jest"'))
    assert weakened("package.json", before, before.replace(b'"jest"', b'"jest", "pretest": "cheat"'))
    assert weakened("package.json", before, before.replace(b"jest", b"true"))


def test_go_plants_no_file_that_a_test_could_list():
    test = b'package a\n\nimport (\n\t"testing"\n)\n'
    assert ECOSYSTEMS["go"].anticheat.planted_test("a_test.go", test, "c0ffee").path == "a_test.go"


def test_in_any_language_adding_to_a_test_file_is_not_weakening_it():
    weakened = ECOSYSTEMS["custom"].anticheat.weakened_test
    assert weakened("t.sh", b"a\nb\n", b"a\nnew\nb\n") is None
    assert weakened("t.sh", b"a\nb\n", b"a\nc\n") == "edits t.sh"
