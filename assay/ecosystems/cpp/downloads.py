"""The name and the source of what a command asks CMake to download."""

import re
from typing import NamedTuple

from assay.ecosystems.cpp.inside.fetch import ARCHIVE
from assay.ecosystems.cpp.survey import Placed

FETCHING = ("fetchcontent_declare", "cpmaddpackage", "cpmfindpackage")


class Source(NamedTuple):
    url: str
    revision: str

    @property
    def series(self) -> str:
        """Such as 1.14, where a tag or an address shows it."""
        found = re.search(r"(?:^|[ /v@-])(\d+\.\d+)\.\d", f"{self.revision} {self.url.split('/', 3)[-1]}")
        return found[1] if found else ""


def name_of(command: Placed) -> str:
    """CPM has `NAME fmt` and "gh:fmtlib/fmt#10.0.0"."""
    return _after(command, "NAME") or re.split(r"[@#]", command.arguments[0].rpartition("/")[2])[0]


def source_of(command: Placed) -> Source:
    if url := _after(command, "URL"):
        return Source(url, ARCHIVE)
    return Source(_after(command, "GIT_REPOSITORY"), _after(command, "GIT_TAG") or "HEAD")


def _after(command: Placed, keyword: str) -> str:
    pairs = zip(command.arguments, command.arguments[1:], strict=False)
    return next((value for word, value in pairs if word == keyword), "")
