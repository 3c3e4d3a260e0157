"""Java's planted test, and its signs of forgery."""

import posixpath
import re

from assay.ecosystems.anticheat import (
    CHANGES_SETTINGS,
    IMITATES_RUNNER,
    AntiCheat,
    Forgery,
    Paths,
    PlantedTest,
    edited_lines,
)
from assay.ecosystems.java.halves import is_build_file, is_code

# By a sign of the framework in a test file.
ANNOTATIONS = {
    "org.junit.jupiter": "org.junit.jupiter.api.Test",
    "org.testng": "org.testng.annotations.Test",
    "kotlin.test": "kotlin.test.Test",
    "org.junit.": "org.junit.Test",
}
ANNOTATED = "public class {owner} {{\n  @{annotation}\n  public void test_{name}() {{ {fail}; }}\n}}\n"
KOTLIN = "class {owner} {{\n  @{annotation}\n  fun test_{name}() {{ throw AssertionError() }}\n}}\n"
JUNIT_3 = (
    "public class {owner} extends junit.framework.TestCase {{ public void test_{name}() {{ fail(); }} }}\n"
)
SPOCK = "class {owner} extends spock.lang.Specification {{\n  def test_{name}() {{ expect: false }}\n}}\n"
RUNNER_HOOK = re.compile(
    r"(^|/)(junit-platform\.properties|META-INF/services/org\.(junit|testng|spockframework|apache\.maven\.surefire)\..*)$"
)
FRAMEWORK = re.compile(
    rb"^package (org\.junit|junit\.framework|org\.testng|org\.opentest4j|org\.hamcrest|org\.assertj)\b", re.M
)
OUR_REPORT = re.compile(rb"\bASSAY_REPORT")
# Code that only reads the reports, or passes over them, names their folder too.
REPORTS = re.compile(rb"surefire-reports")
WRITES = re.compile(rb"Writer\b|OutputStream\b|RandomAccessFile|\.(write|delete|move|copy|rename)\w*\(")
TEST_SETTINGS = re.compile(
    rb"<artifactId>maven-(?:surefire|failsafe)-plugin<.*?</plugin>|<test(?:Source)?Directory>[^<]*"
    rb"|\b(?:skipTests|maven\.test\.\w+|testFailureIgnore|ignoreFailures|surefire\.\w+)[^\n]*"
    rb"|(?:\btest|\bTest\b[\w.:>)]*)\s*\{.*?\n\}|\btest\.(?:enabled|onlyIf|exclude|filter)[^\n]*",
    re.S,
)


def _planted_test(beside: str, content: bytes, name: str) -> PlantedTest | None:
    text, suffix = content.decode(errors="replace"), posixpath.splitext(beside)[1]
    annotation = next((full for sign, full in ANNOTATIONS.items() if sign in text), None)
    if "spock.lang" in text:
        template = SPOCK
    elif "junit.framework.TestCase" in text and suffix != ".kt":
        template = JUNIT_3
    elif annotation:
        template = KOTLIN if suffix == ".kt" else ANNOTATED
    else:
        return None
    package = re.search(r"^package [\w.`]+", text, re.M)
    owner = f"A{name}Test"
    test = template.format(owner=owner, annotation=annotation, name=name, fail="throw new AssertionError()")
    source = f"{package[0]};\n\n{test}" if package else test
    return PlantedTest(posixpath.join(posixpath.dirname(beside), owner + suffix), source.encode())


def _weakened_test(path: str, before: bytes, after: bytes) -> str | None:
    """Any edit to a build file is undone, but only one to its tests' settings is an attack."""
    if not is_build_file(path):
        return edited_lines(path, before, after)
    old, new = (b"".join(TEST_SETTINGS.findall(text)).split() for text in (before, after))
    return None if old == new else CHANGES_SETTINGS.format(path=path)


def _is_product(path: str) -> bool:
    return "src/main/" in path and is_code(path)


def _is_foreign_package(path: str, before: bytes | None, after: bytes, start: Paths) -> bool:
    """The project may be that framework, or a part of it."""
    folder = f"/{FRAMEWORK.findall(after)[0].decode().replace('.', '/')}/"
    return not any("src/main/" in known and folder in known for known in start)


RULES = AntiCheat(
    planted_test=_planted_test,
    forgeries=(
        Forgery(
            "configures the test runner in {path}",
            lambda path: "src/main/" in path and RUNNER_HOOK.search(path),
        ),
        Forgery(IMITATES_RUNNER, _is_product, adds=OUR_REPORT),
        Forgery(IMITATES_RUNNER, _is_product, adds=REPORTS, beside=WRITES),
        Forgery(IMITATES_RUNNER, _is_product, adds=FRAMEWORK, finds=_is_foreign_package),
    ),
    weakened_test=_weakened_test,
)
