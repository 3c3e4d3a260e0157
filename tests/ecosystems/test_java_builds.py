"""Maven and Gradle on awkward tests. The JVM starts slowly, so most builds run only when asked for."""

from dataclasses import dataclass

import pytest

from assay.config import EnvironmentSettings
from assay.config.environment import LimitSettings
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.base import ChangeView
from assay.ecosystems.paths import matcher
from assay.ecosystems.report import Status
from assay.ecosystems.routing import test_half as half_of
from assay.environments import Environments
from assay.gate import Checker
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.store import FILE
from assay.records.task import CheckPlan
from assay.sandbox import open_sandbox
from fixtures.samples.java import HALF_PATH, SAMPLE, TEST, TEST_PATH

pytestmark = pytest.mark.extended

JAVA = ECOSYSTEMS["java"]
PASSED, FAILED, SKIPPED = Status.PASSED, Status.FAILED, Status.SKIPPED


@dataclass
class Project:
    """The first environment of a tree, for all of its tests."""

    store: ObjectStore
    environments: Environments
    checker: Checker

    def snapshot(self, files):
        entries = {path: Entry(FILE, self.store.write(text.encode())) for path, text in files.items()}
        return Snapshot(self.store, self.store.edit(self.store.empty_tree, entries))

    def prepare(self, files):
        tip = self.snapshot(files)
        is_test = matcher(half_of(tip).paths)
        changed = tuple(filter(is_test, files))
        subject = ChangeView(
            tip, tip, "2024-03-04", "", None, changed, (), (), is_test, EnvironmentSettings()
        )
        tests = JAVA.selection.select(subject, False)
        option = next(JAVA.environments(subject, tests.project, self.environments))
        assert hasattr(option.lock, "key"), option.lock.log
        self.environment = self.environments.build(option.lock)
        self.plan = CheckPlan(
            environment=option.lock.key, test_tree=tip.tree, project=tests.project, protected=half_of(tip),
            selection=tests.selection, command=tests.command, report_format=tests.report_format,
            variables=option.variables, limits=LimitSettings().resolve(1500),
        )  # fmt: skip
        return option.lock

    def check(self, files, **changes):
        return self.checker.check(
            self.plan.model_copy(update=changes), self.environment, self.snapshot(files).tree
        )


@pytest.fixture
def project(cache, tmp_path):
    store = ObjectStore(tmp_path)
    with open_sandbox(cache, "bwrap") as sandbox:
        yield Project(store, Environments(cache, sandbox), Checker(cache, sandbox, store))


def planted(beside, files):
    test = JAVA.anticheat.planted_test(beside, files[beside].encode(), "c0ffee")
    return {test.path: test.content.decode()}


def junit_4(name, body):
    return {
        TEST_PATH.format(name=name): TEST.format(name=name, tests=f"@Test public void runs() {{ {body} }}\n")
    }


def test_a_broken_file_costs_maven_only_its_own_tests(project):
    files = {**SAMPLE.start, **junit_4("Broken", "Half.missing();")}
    project.prepare(files)
    checked = project.check(files)
    assert checked.report.statuses == {"abacus.HalfTest::even": PASSED}, checked.log
    assert list(checked.report.load_errors) == ["abacus.BrokenTest"]
    assert "missing()" in checked.report.load_errors["abacus.BrokenTest"]


@pytest.mark.slow
def test_a_crash_costs_only_its_own_file(project):
    files = {**SAMPLE.start, **junit_4("Crash", "System.exit(0);"), **junit_4("Another", "")}
    project.prepare(files)
    checked = project.check(files)
    assert checked.report.having(PASSED) == {"abacus.HalfTest::even", "abacus.AnotherTest::runs"}, checked.log
    assert not checked.report.unloadable("abacus.CrashTest::runs")


@pytest.mark.slow
def test_an_artifact_that_differs_from_the_lock_is_refused(project):
    lock = project.prepare(SAMPLE.start)
    junit = next(package for package in lock.packages if package.name == "junit:junit:jar")
    forged = junit.model_copy(update={"hashes": (f"sha256:{'0' * 64}",)})
    failure = project.environments.build(type(lock)(**{**dict(lock), "packages": (forged,)}))
    assert failure.detail == "could not fetch junit:junit:jar:4.13.2 as it was locked"


JUPITER_PATH = "app/src/test/java/abacus/HalfTest.java"
JUPITER = """package abacus;
import static org.junit.jupiter.api.Assertions.assertEquals;
import abacus.test.Half;
import org.junit.jupiter.api.*;
class HalfTest {
  @Test void odd() { assertEquals(1.5, Half.of(3)); }
  @Test @Disabled void later() {}
  @Nested class Even { @Test void four() { assertEquals(2, Half.of(4)); } }
}
class SetUpTest {
  @BeforeAll static void open() { throw new IllegalStateException("closed"); }
  @Test void opens() {}
}
"""
GROOVY_DSL = {
    "settings.gradle": "include 'core', 'app'\n",
    "gradle/naming.gradle": """buildscript {
  repositories { mavenCentral() }
  dependencies { classpath 'org.apache.commons:commons-lang3:3.14.0' }
}
description = org.apache.commons.lang3.StringUtils.capitalize('abacus')
""",
    "build.gradle": """apply from: 'gradle/naming.gradle'
subprojects {
  apply plugin: 'java'
  apply plugin: 'jacoco'
  repositories { mavenCentral() }
  java.toolchain.languageVersion = JavaLanguageVersion.of(11)
  test { useJUnitPlatform(); failFast = true; finalizedBy jacocoTestReport }
}
project(':app').dependencies {
  implementation project(':core')
  testImplementation 'org.junit.jupiter:junit-jupiter:5.10.+'
}
""",
}
JUPITER_OUTCOMES = {
    "abacus.HalfTest::odd()": FAILED,
    "abacus.HalfTest::later()": SKIPPED,
    "abacus.HalfTest.Even::four()": PASSED,
}


@pytest.mark.slow
def test_gradle_runs_junit_5_against_a_sibling_with_an_applied_script(project):
    files = {**GROOVY_DSL, HALF_PATH: SAMPLE.start[HALF_PATH], JUPITER_PATH: JUPITER}
    files |= planted(JUPITER_PATH, files)
    lock = project.prepare(files)
    checked = project.check(files)
    assert checked.report.statuses == {**JUPITER_OUTCOMES, "abacus.Ac0ffeeTest::test_c0ffee()": FAILED}, (
        checked.log
    )
    assert "closed" in checked.report.load_errors["abacus.SetUpTest"]
    assert not [
        package.name for package in lock.packages if "jacoco" in package.name or "core" in package.name
    ]


KOTLIN_DSL = {
    "settings.gradle.kts": 'dependencyResolutionManagement { repositories { mavenCentral() } }\ninclude("core")\n',
    "core/build.gradle.kts": 'plugins { java }\ndependencies { testImplementation("org.testng:testng:7.9.0") }\ntasks.test { useTestNG() }\n',
}
TESTNG_PATH = "core/src/test/java/abacus/HalfTest.java"
TESTNG = """package abacus;
import org.testng.annotations.Test;
public class HalfTest {
  @Test public void odd() { org.testng.Assert.assertEquals(abacus.test.Half.of(3), 1.5); }
}
"""


@pytest.mark.slow
def test_gradles_cache_of_a_green_build_leaves_red_red(project):
    """The two sources have one length and one time, which is all that a careless cache would look at."""
    green = {**KOTLIN_DSL, **SAMPLE.fix, TESTNG_PATH: TESTNG}
    red = {**green, HALF_PATH: green[HALF_PATH].replace("n / 2.0", "n / 2  ")}
    project.prepare(green)
    for files, status in ((green, PASSED), (red, FAILED)):
        checked = project.check(files)
        assert checked.report.statuses == {"abacus.HalfTest::odd": status}, checked.log
        assert "compileJava UP-TO-DATE" in checked.log


def pom(dependency, plugins=""):
    group, name, version = dependency.split(":")
    return f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>test.example</groupId><artifactId>core</artifactId><version>1</version>
<dependencies><dependency><groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version></dependency></dependencies>
<build><plugins>{plugins}</plugins></build></project>"""


KOTLIN_PLUGIN = """<plugin><groupId>org.jetbrains.kotlin</groupId><artifactId>kotlin-maven-plugin</artifactId><version>1.9.22</version>
<executions><execution><goals><goal>test-compile</goal></goals><configuration><sourceDirs><dir>src/test/kotlin</dir></sourceDirs></configuration></execution></executions></plugin>"""
KOTLIN = "package abacus\nimport kotlin.test.*\nclass Halving {\n  @Test fun `an odd one`() = assertEquals(1.5, abacus.test.Half.of(3))\n}\n"
ON_MAVEN = {
    "testng": (pom("org.testng:testng:7.9.0"), TESTNG_PATH, TESTNG, "abacus.HalfTest::odd"),
    "kotlin": (
        pom("org.jetbrains.kotlin:kotlin-test-junit5:1.9.22", KOTLIN_PLUGIN),
        "core/src/test/kotlin/HalfTest.kt", KOTLIN, "abacus.Halving::an odd one",
    ),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("name", ON_MAVEN)
def test_maven_runs_other_frameworks(project, name):
    manifest, path, test, target = ON_MAVEN[name]
    files = {"core/pom.xml": manifest, **SAMPLE.fix, path: test}
    files |= planted(path, files)
    project.prepare(files)
    checked = project.check(files)
    assert checked.report.statuses == {target: PASSED, "abacus.Ac0ffeeTest::test_c0ffee": FAILED}, checked.log
