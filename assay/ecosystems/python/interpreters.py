"""Choosing a Python from what the project declares and what existed on the commit's date."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from assay.ecosystems.calendars import calendar
from assay.ecosystems.python import poetry
from assay.history import Snapshot
from assay.recipes import files, tox
from assay.recipes.reading import ci_text

OLDEST = 6  # uv serves nothing before 3.6
END_OF_TWO = date(2020, 1, 1)
WHEELS_APPEAR = timedelta(days=120)
UNDECLARED_CAUTION = timedelta(days=365)
BETA = timedelta(days=150)


def released(minor: int) -> date:
    return calendar("python").day_of(minor)


@dataclass(frozen=True)
class Interpreters:
    """Minor versions of Python 3."""

    first: int
    allowed: tuple[int, ...]  # oldest first
    old: tuple[str, ...] = ()  # the series before 3.6 that it may run on, likeliest first
    names_current: bool = True  # it says that it runs on 3.6 or later
    is_old_only: bool = False

    @property
    def older(self) -> int:
        return max((minor for minor in self.allowed if minor < self.first), default=self.first)

    @property
    def newer(self) -> int:
        return min((minor for minor in self.allowed if minor > self.first), default=self.first)


def choose(project: Snapshot, day: date) -> Interpreters:
    required = _required(project)
    possible = range(OLDEST, max(day.year - 2009, OLDEST + 2))
    fitting = [m for m in possible if any(f"3.{m}.{patch}" in required for patch in (0, 99))] or [OLDEST]
    allowed = [minor for minor in fitting if released(minor) - BETA <= day] or fitting[:1]
    named = _named(project)
    wait = WHEELS_APPEAR if named else UNDECLARED_CAUTION
    settled = [minor for minor in allowed if released(minor) + wait <= day and minor <= max(named or allowed)]
    pinned = re.match(r"3\.(\d+)", project.text(".python-version"))
    first = int(pinned[1]) if pinned and int(pinned[1]) in allowed else max(settled or allowed[:1])
    rules_out_current = not any(f"3.{m}.{patch}" in required for m in possible for patch in (0, 99))
    return Interpreters(
        first,
        tuple(allowed),
        _old_series(required, named, day),
        names_current=max(named, default=0) >= OLDEST,
        is_old_only=named == {0} or rules_out_current,
    )


def _old_series(required: SpecifierSet, named: set[int], day: date) -> tuple[str, ...]:
    """One Python 3, the newest that it names, and then 2.7."""
    threes = [minor for minor in named if 0 < minor < OLDEST]
    says_nothing = not named and day < END_OF_TWO
    wanted = {
        "3.4" if 0 < max(threes, default=0) <= 4 else "3.5": bool(threes) or says_nothing,
        "2.7": 0 in named or says_nothing,
    }
    return tuple(series for series, holds in wanted.items() if holds and f"{series}.99" in required)


def _required(project: Snapshot) -> SpecifierSet:
    pyproject = files.toml(project, "pyproject.toml")
    in_script = re.search(r"""python_requires\s*=\s*\(?\s*["']([^"']+)""", project.text("setup.py"))
    text = (
        files.string(pyproject, "project", "requires-python")
        or poetry.specifier(files.string(pyproject, "tool", "poetry", "dependencies", "python"))
        or files.string(pyproject, "tool", "flit", "metadata", "requires-python")
        or files.string(files.ini(project.text("setup.cfg")), "options", "python_requires")
        or (in_script[1] if in_script else "")
    )
    try:
        return SpecifierSet(re.sub(r"(>=?\s*[\d.]+)\.\*", r"\1", text))
    except InvalidSpecifier:
        return SpecifierSet()


def _named(project: Snapshot) -> set[int]:
    """Versions that the classifiers, tox or CI mention; 0 stands for Python 2."""
    packaging = "\n".join(map(project.text, ("setup.py", "setup.cfg", "pyproject.toml")))
    settings = files.ini(project.text("tox.ini")).get("tox", {})
    environments = " ".join(tox.names(settings))
    matrices = re.findall(r"python.*(?:\n\s*(?:- |[\"']).*)*", ci_text(project), re.I)
    found = [
        *re.findall(r"Python :: 3\.(\d+)", packaging),
        *re.findall(r"\b(?:py3\.?|3\.)(\d+)\b", environments),
        *re.findall(r"(?<![\w.@=])3\.(\d\d?)\b(?!-dev)", " ".join(matrices)),
    ]
    minors = set(map(int, found))
    if not minors:
        return {0} if "Python :: 2" in packaging and "Python :: 3" not in packaging else set()
    tested = re.search(r"\bpy2|(?<![\w.@=])2\.[67]\b", " ".join((environments, *matrices)))
    return minors | ({0} if tested or "Python :: 2" in packaging else set())
