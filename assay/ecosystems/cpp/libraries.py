"""The conda-forge packages of the libraries that C and C++ projects commonly ask for."""

import re
import tomllib
from pathlib import Path
from typing import NamedTuple


class Library(NamedTuple):
    package: str  # as `find_package` spells it
    conda: str
    header: str = ""  # how the paths of its headers start
    aliases: tuple[str, ...] = ()  # what projects call it when they fetch it
    releases: tuple[tuple[str, str], ...] = ()  # a series, and the month from which it is used

    def on(self, day: str) -> str:
        """A version constraint for a day: below the first series that was still to come."""
        return next((f"<{series}" for series, month in self.releases[1:] if day < month), "")


_TABLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
KNOWN = {
    package: Library(
        package,
        row["conda"],
        row.get("header", ""),
        tuple(row.get("aliases", ())),
        tuple(map(tuple, row.get("releases", ()))),
    )
    for package, row in _TABLES["known"].items()
}
NAMESAKES = frozenset(_TABLES["namesakes"])
GOOGLETEST, CATCH = KNOWN["GTest"], KNOWN["Catch2"]
FRAMEWORKS = (GOOGLETEST, CATCH, KNOWN["doctest"])


def namesake(name: str) -> Library | None:
    return Library(name, name.lower()) if name.lower() in NAMESAKES else None


def by_name(name: str) -> Library | None:
    return next(
        (each for each in KNOWN.values() if name.lower() in (each.package.lower(), *each.aliases)), None
    )


def by_header(path: str) -> Library | None:
    return next((each for each in KNOWN.values() if each.header and re.match(each.header, path)), None)


def package_of_module(module: str) -> str:
    """What `find_package` would call a module of pkg-config, such as libcurl or libxml-2.0."""
    names = (module, module.removeprefix("lib"))
    return next((name for name in names if by_name(name) or namesake(name)), module)
