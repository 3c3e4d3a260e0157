"""The JDK and the build tool that suit a project on a day."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from assay.ecosystems.calendars import calendar
from assay.ecosystems.java import poms
from assay.ecosystems.java.builds import Build

# Long-term releases, each from two years after it came out: Lombok, Mockito and the like need that long.
JDKS = {jdk: f"{day.year + 2}-{day.month:02}" for jdk, day in calendar("jdk").released.items()}
NEWEST_FOR_LEVEL = {5: 8, 6: 11, 7: 17}  # later compilers refuse the level
MAVEN = "3.9"


class Gradle(NamedTuple):
    released: str
    oldest_jdk: int
    newest_jdk: int


GRADLES = {
    5: Gradle("", 8, 11),
    6: Gradle("2019-11", 8, 11),
    7: Gradle("2021-04", 8, 17),
    8: Gradle("2023-02", 8, 21),
    9: Gradle("2025-08", 17, 25),
}
LEVEL = re.compile(
    r"<(?:[\w.]*compiler\.)?(?:source|target|release|testRelease)>\s*(?:1\.)?(\d+)\s*<"
    r"|<(?:java|jdk)[.-]?(?:version|level|release)>\s*(?:1\.)?(\d+)\s*<"
    r"""|(?:Compatibility|\.release)\b[\s=('"]*(?:\.set\()?(?:JavaVersion\.VERSION_)?(?:1[._])?(\d+)"""
    r"|(?:JavaLanguageVersion\.of|jvmToolchain)\((\d+)",
    re.I,
)
DEMAND = re.compile(
    r"(?:invalid (?:target|source) release:|release version|requires at least JVM runtime version"
    r"|compatible with (?:JVM runtime version|Java)|languageVersion=) ?(\d+)"
)
CLASS_VERSION = re.compile(r"(?:\(class file version|class file has wrong version) (\d+)")
CLASS_VERSION_OFFSET = 44


class Versions(NamedTuple):
    jdk: int
    tool: str  # the series of Maven or Gradle


def candidates(build: Build, files: Mapping[str, str], day: str) -> list[Versions]:
    """The likeliest first; then the oldest JDK that may do, and the next one."""
    texts = (poms.unconditional(text) if path.endswith("pom.xml") else text for path, text in files.items())
    levels = [int("".join(groups)) for text in texts for groups in LEVEL.findall(text)] or [8]
    oldest = at_least(max(levels))
    newest = max(oldest, NEWEST_FOR_LEVEL.get(max(5, min(levels)), max(JDKS)))
    usual = min(max([oldest, *(jdk for jdk, since in JDKS.items() if since <= day)]), newest)
    jdks = (usual, oldest, min(at_least(usual + 1), newest))
    if build.tool == "maven":
        return list(dict.fromkeys(Versions(jdk, MAVEN) for jdk in jdks))
    major = _gradle(files, day)
    while GRADLES[major].newest_jdk < oldest and major < max(GRADLES):
        major += 1
    # The channel has one release of each series, which may be older than the project's.
    pairs = [(usual, major), (usual, min(major + 1, max(GRADLES))), *((jdk, major) for jdk in jdks[1:])]
    return list(
        dict.fromkeys(
            Versions(min(max(jdk, GRADLES[each].oldest_jdk), GRADLES[each].newest_jdk), str(each))
            for jdk, each in pairs
        )
    )


def demanded(log: str) -> int:
    """The JDK that a failed build asks for, or 0."""
    levels = [int(level) for level in DEMAND.findall(log)]
    levels += [int(version) - CLASS_VERSION_OFFSET for version in CLASS_VERSION.findall(log)]
    return at_least(max(levels)) if levels else 0


def with_jdk(build: Build, versions: Versions, jdk: int) -> Versions:
    if build.tool == "maven":
        return Versions(jdk, versions.tool)
    able = (
        major for major, each in GRADLES.items() if major >= int(versions.tool) and each.newest_jdk >= jdk
    )
    return Versions(jdk, str(next(able, max(GRADLES))))


def at_least(level: int) -> int:
    return next((jdk for jdk in JDKS if jdk >= level), max(JDKS))


def _gradle(files: Mapping[str, str], day: str) -> int:
    wrapper = re.search(r"gradle-(\d+)\.", files.get("gradle/wrapper/gradle-wrapper.properties", ""))
    if wrapper:
        return min(max(int(wrapper[1]), min(GRADLES)), max(GRADLES))
    return max(major for major, each in GRADLES.items() if each.released <= day)
