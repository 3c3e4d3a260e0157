"""What belongs to the test half. Build files do, whole: any line of one can reconfigure the tests."""

import re

from assay.ecosystems.paths import matcher

LANGUAGES = {"Java": (".java",), "Kotlin": (".kt",), "Groovy": (".groovy",)}
SUFFIXES = sum(LANGUAGES.values(), ())
# Named one by one, as projects in other languages have a `src/main` or a `src/ABTest` too.
JVM_FOLDERS = ("java", "java[-0-9]*", "kotlin", "groovy", "scala", "resources*", "antlr*", "proto")
SOURCE_SETS = ("*Test", "*-test", "testFixtures")
TESTS = (
    *("*Test.java", "*Tests.java"),
    *(
        f"**/src/{name}/{folder}/**"
        for name in SOURCE_SETS
        for folder in ("java", "kotlin", "groovy", "resources")
    ),
    *(f"!**/src/main/{folder}/**" for folder in JVM_FOLDERS),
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
