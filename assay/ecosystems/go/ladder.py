"""The Go of a commit's day, and the few others that are worth a try."""

import re
from datetime import date

from assay.ecosystems.go import modules
from assay.ecosystems.ladders import Rungs, first_toolchain, new_lock, version_of
from assay.ecosystems.protocol import Failure, Rung, Subject, Trouble, Workshop

PACKAGE = "go-nocgo"  # it builds with cgo too, given a C compiler
OLDEST = 15  # the first with GOMODCACHE; Go's compatibility promise lets it build older code
OLDEST_RELEASED = date(2020, 9, 1)
C_COMPILERS = ("gcc 12.*", "gxx 12.*", "pkg-config")
REQUIRES = re.compile(r"^\s*require\b", re.M)
WANTS_CGO = re.compile(r"\bcgo\b|CGO_ENABLED|build constraints exclude all Go files")
WANTS_NEWER = re.compile(r"requires (?:go >= |Go |go)1\.(\d+)")


def rungs(subject: Subject, project: str, workshop: Workshop) -> Rungs:
    files, oldest = _locked_files(subject, project), max(OLDEST, modules.oldest_go(subject.commit, project))

    def rung(minor: int, cgo: bool) -> Rung:
        series = [subject.settings.toolchain] if subject.settings.toolchain else _near(minor)
        options = ([f"{PACKAGE} {version}.*", *(C_COMPILERS if cgo else ())] for version in series)
        toolchain = first_toolchain(subject, workshop, options)
        if isinstance(toolchain, Failure):
            return Rung(f"Go {series[0]}", toolchain)
        return Rung(
            f"Go {version_of(toolchain, PACKAGE)}{' with cgo' if cgo else ''}",
            new_lock("go", subject, toolchain, files=files),
            variables={"CGO_ENABLED": "1", "CC": "gcc", "CXX": "g++"} if cgo else {"CGO_ENABLED": "0"},
        )

    minor = max(oldest, _newest_on(date.fromisoformat(subject.date[:10])))
    cgo = subject.commit.within(project).mentions('^import "C"', ".go")
    symptom = yield rung(minor, cgo)
    if not cgo and WANTS_CGO.search(symptom.log):
        symptom = yield rung(minor, cgo := True)
    if (demand := max(map(int, WANTS_NEWER.findall(symptom.log)), default=0)) > minor:
        yield rung(demand, cgo)
    elif symptom.trouble in (Trouble.UNBUILT, Trouble.BROKEN):
        # A project that has not yet moved to the day's release, or one that uses the next release's features.
        yield rung(minor - 1 if minor > oldest else minor + 1, cgo)


def _newest_on(day: date) -> int:
    """A release comes out each February and August."""
    return OLDEST + ((day.year - OLDEST_RELEASED.year) * 12 + day.month - OLDEST_RELEASED.month) // 6


def _near(minor: int) -> list[str]:
    return [f"1.{minor + step}" for step in (0, 1, -1, 2, -2, -3)]


def _locked_files(subject: Subject, project: str) -> dict[str, str]:
    """The parent's too, where they differ: the control runs there, and so does a tool that sees no tests."""
    commit, parent = (modules.manifests(side, project) for side in (subject.commit, subject.parent))
    has_dependencies = any(REQUIRES.search(text) for text in (*commit.values(), *parent.values()))
    if not has_dependencies or "vendor/modules.txt" in subject.commit.within(project).files:
        return {}
    sides = {"commit": commit, "parent": parent if parent != commit else {}}
    files = {f"{side}/{path}": text for side, found in sides.items() for path, text in found.items()}
    return {**files, "project": project}
