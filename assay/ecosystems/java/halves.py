"""What belongs to the test half. Build files do, whole: any line of one can reconfigure the tests."""

import re

from assay.ecosystems.paths import matcher

SUFFIXES = (".java", ".kt", ".groovy")
# Named one by one, as projects in other languages keep tests in their own `src/main`.
MAIN_FOLDERS = ("java*", "kotlin*", "groovy", "scala*", "resources*", "antlr*", "proto*", "templates")
TESTS = (
    *("*Test.java", "*Tests.java", "**/src/*Test/**", "**/src/*-test/**", "**/src/testFixtures/**"),
    *(f"!**/src/main/{folder}/**" for folder in MAIN_FOLDERS),
    "**/src/test/**/src/main/**",  # a sample project that tests work on
)
BUILD_LOGIC = ("buildSrc/", "build-logic/")
BUILD_FILES = (
    *("pom.xml", ".mvn/", "*.gradle", "*.gradle.kts", "gradle.properties", "*.versions.toml"),
    *("gradle.lockfile", "*-gradle.lockfile", "gradle-wrapper.properties", *BUILD_LOGIC),
)
SHIPPED = re.compile(r"(^|/)src/")


def is_build_file(path: str) -> bool:
    """Not a template that the project ships, nor the data of a test."""
    return matcher(BUILD_LOGIC)(path) or (matcher(BUILD_FILES)(path) and not SHIPPED.search(path))


def is_code(path: str) -> bool:
    return path.endswith(SUFFIXES) and not is_build_file(path)


def splice(path: str, old: str | None, new: str | None) -> str | None:
    return new if is_build_file(path) else old
