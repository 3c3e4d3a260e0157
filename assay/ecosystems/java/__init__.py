"""Java: Maven or Gradle runs the tests, against a repository that holds just the locked artifacts."""

import re
from functools import partial

from assay.ecosystems.base import ChangeView
from assay.ecosystems.declaration import ByProducts, Ecosystem
from assay.ecosystems.java import anticheat, clients, environment, grammar, halves, linters, selection, steps
from assay.ecosystems.java.report import read_reports
from assay.ecosystems.needs import Need, first_cause
from assay.records.verdict import Reason


def _need_of_docker(message: str, change: ChangeView) -> Need | None:
    is_absent = "Could not find a valid Docker environment" in message
    return Need(Reason.NEEDS_SERVICE, "a Docker engine") if is_absent else None


ECOSYSTEM = Ecosystem(
    name="java",
    suffixes=halves.LANGUAGES,
    grammars=grammar.GRAMMARS,
    is_excluded=halves.is_build_file,
    manifests=("pom.xml", "build.gradle", "build.gradle.kts"),
    inert=(
        r"(^|/)(pom\.xml|(build|settings)\.gradle(\.kts)?|gradlew(\.bat)?|gradle/.*|gradle\.properties)$",
    ),
    by_products=ByProducts(
        caches=(".gradle",),
        markers=("maven-status",),
        build_folders=("target",),
        generated=("*.class", "*.jar"),
    ),
    test_globs=halves.TESTS,
    mixed_globs=halves.BUILD_FILES,
    splice=halves.splice,
    selection=selection.RULES,
    readers={selection.REPORT_FORMAT: read_reports},
    anticheat=anticheat.RULES,
    linters=linters.linters,
    linter_settings=linters.SETTINGS,
    toolchain_package="openjdk",
    environments=environment.options,
    build=steps.build,
    install=steps.compile_ahead,
    activate=steps.activate,
    build_failure=partial(
        first_cause,
        {r"^Not as locked: (\S+)": "could not fetch {} as it was locked"},
        "a set-up command failed",
    ),
    missing={
        "program": re.compile(r'Cannot run program "([\w.+-]+)"'),
        "artifact": re.compile(
            r"offline mode and the artifact (\S+)|Could not find ([\w.-]+:[\w.-]+:[\w.+-]*\w)"
            r"|No cached version of (\S+)"
        ),
    },
    find_need=_need_of_docker,
    registries=("repo.maven.apache.org", "repo1.maven.org"),
    other_registries=("plugins.gradle.org", "plugins-artifacts.gradle.org", "maven.google.com"),
    clients={"maven": clients.read_maven, "gradle": clients.read_gradle},
    host_packages=("share/java", "share/maven-repo"),
    host_credentials=("share/*maven*/conf", "share/gradle*/init.d"),
)
