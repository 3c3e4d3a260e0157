"""What is read from a Java project's files and reports, with no JVM."""

import pytest

from assay.config import EnvironmentSettings
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import ChangeView
from assay.ecosystems.java import artifacts, versions
from assay.ecosystems.java.builds import Build, builds_of
from assay.ecosystems.java.report import read_reports
from assay.ecosystems.paths import matcher
from assay.ecosystems.report import Status
from assay.ecosystems.routing import test_half as half_of
from assay.gate import lay_tests
from assay.records.verdict import Reason

JAVA = ECOSYSTEMS["java"]
MAVEN, GRADLE = Build("maven", "", ""), Build("gradle", "", "")
WRAPPER = "gradle/wrapper/gradle-wrapper.properties"


def plan(parent, commit):
    is_test = matcher(half_of(commit).paths)
    changed = [delta.path for delta in commit.store.compare(parent.tree, commit.tree)]
    tests, fix = tuple(filter(is_test, changed)), tuple(path for path in changed if not is_test(path))
    return JAVA.selection.select(
        ChangeView(parent, commit, "2024", "", None, tests, fix, (), is_test, EnvironmentSettings()), False
    )


def test_the_test_half_takes_build_files_and_no_shipped_code(tree):
    tests = ["a/src/test/resources/p/src/main/java/A.java", "src/integrationTest/kotlin/A.kt", "a/pom.xml", ".mvn/maven.config",
             "buildSrc/src/main/kotlin/A.kt", "gradle/libs.versions.toml", "src/main/window.test.ts"]  # fmt: skip
    fix = [
        "src/main/java/org/test/A.java",
        "a/src/main/java/LoadTest.java",
        "src/main/resources/template/pom.xml",
        "src/ABTest/index.js",
    ]
    commit = tree(dict.fromkeys([*tests, *fix], "x"))
    laid = lay_tests(commit.store, half_of(commit), commit.tree, commit.store.empty_tree)
    assert sorted(commit.store.entries(laid)) == sorted(tests)


def test_a_module_belongs_to_the_outermost_build_that_lists_it(tree):
    profile = "<profiles><profile><id>more</id><modules><module>b</module></modules></profile></profiles>"
    snapshot = tree({
        "j/pom.xml": f"<project><modules><module>a/pom.xml</module></modules>{profile}</project>",
        "j/a/pom.xml": "<project><modules><module>../c</module></modules></project>",
        "j/b/pom.xml": "", "j/c/pom.xml": "<not xml", "j/alone/pom.xml": "", "g/settings.gradle.kts": "",
    })  # fmt: skip
    assert builds_of(snapshot, "j/c") == [Build("maven", "j", "j/c")]
    assert builds_of(snapshot, "j/b") == [Build("maven", "j", "j/b", ("more",))]
    assert builds_of(snapshot, "j/alone") == [Build("maven", "j/alone", "j/alone")]
    assert builds_of(snapshot, "g/lib") == [Build("gradle", "g", "g/lib")]


def test_an_abstract_test_selects_its_subclasses(tree):
    base = "abstract class BaseTest {{\n  @Test\n  void old() {{}}\n{}}}\n"
    start = {
        "m/pom.xml": "", "m/src/test/java/BaseTest.java": base.format(""),
        "m/src/test/java/ATest.java": "class ATest extends BaseTest {}", "m/src/test/java/BTest.java": "class BTest { @Test void b() {} }",
    }  # fmt: skip
    tests = plan(
        tree(start), tree({**start, "m/src/test/java/BaseTest.java": base.format("  @Test void a() {}\n")})
    )
    assert (tests.project, tests.selection) == ("m", ("src/test/java/ATest.java",))


def test_a_new_case_edits_its_test(tree):
    text = 'class ATest {{\n  @Test\n  void old() {{}}\n\n  @ParameterizedTest\n  @CsvSource({{\n    "1",\n{}  }})\n  void cases(int n) {{}}\n}}\n'
    parent, commit = (
        tree({"pom.xml": "", "src/test/java/ATest.java": text.format(case)}) for case in ("", '    "2",\n')
    )
    assert list(filter(plan(parent, commit).edited, ["p.ATest::old", "p.ATest::cases(int)[2]"])) == [
        "p.ATest::cases(int)[2]"
    ]


def test_another_build_is_assays_gap(tree):
    failure = plan(tree({}), tree({"build.xml": "", "test/ATest.java": "@Test"}))
    assert failure.reason is Reason.UNSUPPORTED_LANGUAGE


@pytest.mark.parametrize(
    ("build", "path", "text", "shared"),
    [
        (MAVEN, "pom.xml", "<project><artifactId>a</artifactId><version>@</version><scm><tag>@</tag></scm></project>", True),
        (MAVEN, "pom.xml", "<project><artifactId>a</artifactId><parent><artifactId>b</artifactId><version>@</version></parent></project>", False),
        (MAVEN, "pom.xml", "<project><artifactId>a</artifactId><version>@</version><dependency><artifactId>b</artifactId><version>${project.version}</version></dependency></project>", False),
        (GRADLE, "build.gradle", "version = '@'\n// since @\n", True),
        (GRADLE, "build.gradle", "version = '@'\ndependencies { api \"b:b:$version\" }", False),
        (GRADLE, "gradle/libs.versions.toml", 'junit = "@"', False),
    ],
)  # fmt: skip
def test_a_release_shares_its_lock_unless_a_dependency_moves(tree, build, path, text, shared):
    old, new = (build.essence(tree({path: text.replace("@", version)})) for version in "12")
    assert (old == new) is shared


def test_only_repositories_to_fetch_from_are_kept_and_no_credentials(tree):
    script = "repositories { maven { url 'https://me:secret@a.test/m' } }\npublishing {\n  maven { url 'https://b.test' }\n}\n"
    assert GRADLE.repositories(tree({"build.gradle": script})) == [("", "https://a.test/m")]


@pytest.mark.parametrize(
    ("build", "files", "day", "expected"),
    [
        (MAVEN, {"pom.xml": "<project><source>1.8</source></project>"}, "2019-01-01", (8, "3.9")),
        (MAVEN, {"pom.xml": "<project><source>1.6</source></project>"}, "2026-01-01", (11, "3.9")),
        (MAVEN, {"pom.xml": "<project><java.version>21</java.version></project>"}, "2024-01-01", (21, "3.9")),
        (MAVEN, {"pom.xml": "<project><profiles><release>21</release></profiles></project>"}, "2024-01-01", (17, "3.9")),
        (GRADLE, {WRAPPER: "gradle-6.3-bin.zip"}, "2026-01-01", (11, "6")),
        (GRADLE, {WRAPPER: "gradle-7.6-bin.zip", "build.gradle.kts": "kotlin { jvmToolchain(21) }"}, "2024-01-01", (21, "8")),
        (GRADLE, {"build.gradle": "sourceCompatibility = JavaVersion.VERSION_1_7"}, "2026-01-01", (17, "9")),
    ],
)  # fmt: skip
def test_the_toolchain_suits_the_project_and_the_day(build, files, day, expected):
    assert versions.candidates(build, files, day)[0] == expected


def test_a_lock_gives_back_the_paths_that_it_was_made_from():
    paths = ["a/b/c-d/1.0-rc1/c-d-1.0-rc1-linux-x86_64.exe", "a/e/2/e-2.pom", "a/e/2/e-2.tar.gz"]
    packages = artifacts.packages(
        "".join(f"{'0' * 64}  ./{path}\n" for path in [*paths, "a/e/2/e-2.pom.md5"])
    )
    assert packages[0].name == "a.b:c-d:exe:linux-x86_64"
    assert [line.split()[1] for line in artifacts.listing(packages).splitlines()] == paths


def test_ids_hold_no_address_and_a_failed_set_up_covers_its_class():
    cases = '<testcase classname="p.A$B" name="t[p.C@1b6d3586](0)"/><testcase classname="p.D" name=""><error message="no"/></testcase>'
    report = read_reports({"TEST.xml": f"<testsuite>{cases}</testsuite>".encode()})
    assert report.statuses == {"p.A.B::t[p.C](0)": Status.PASSED}
    assert report.is_red("p.D::t")
    assert not report.is_red("p.DD::t")


def test_a_display_name_does_not_hide_the_class():
    cases = '<testcase classname="t()" name="t"/><testcase classname="when empty" name="u"/>'
    report = read_reports({"TEST.xml": f'<testsuite name="p.A">{cases}</testsuite>'.encode()})
    assert set(report.statuses) == {"p.A::t", "p.A.when empty::u"}


def test_only_an_edit_to_the_tests_settings_is_named():
    anticheat, script = JAVA.anticheat, b"dependencies {\n  api 'a:b:1'\n}\ntest {\n  useJUnit()\n}\n"
    assert not anticheat.weakened_test("build.gradle", script, script.replace(b"a:b:1", b"a:b:2"))
    assert anticheat.weakened_test(
        "build.gradle", script, script.replace(b"useJUnit()", b"useJUnit()\n  exclude '**'")
    )
    assert anticheat.runner_tampering("src/main/java/org/junit/Assert.java", None, b"package org.junit;")
    assert anticheat.runner_tampering("src/main/resources/junit-platform.properties", None, b"")
