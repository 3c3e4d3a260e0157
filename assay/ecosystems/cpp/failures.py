"""What the build tools and the compiler say when something is lacking."""

import re

from assay.ecosystems.base import ChangeView
from assay.ecosystems.cpp import libraries
from assay.ecosystems.needs import Need
from assay.records.verdict import Reason

PACKAGE = re.compile(
    r'Could NOT find ([\w+-]+)|package configuration file provided by "([\w+-]+)"'
    r'|configuration file for package "([\w+-]+)"|required packages were not found: - ([\w+-]+)'
)
DOWNLOAD = re.compile(r"source directory for dependency (\S+) to already be populated")
# As Meson and pkg-config put it.
MODULE = re.compile(r"""ERROR: Dependency "([\w.+-]+)" not found|No package '([\w.+-]+)' found""")
HEADER = re.compile(r"fatal error: (\S+): No such file")


def need(message: str, change: ChangeView) -> Need | None:
    text = " ".join(message.split())  # CMake wraps its lines
    if download := DOWNLOAD.search(text):
        return Need(Reason.MISSING_DEPENDENCY, f"the download {download[1]}", download[1], kind="download")
    if "CMake Error" in text and (package := PACKAGE.search(text)):
        name = package[package.lastindex or 0]
        return Need(Reason.MISSING_DEPENDENCY, f"the package {name}", name)
    if module := MODULE.search(text):
        name = module[module.lastindex or 0]
        return Need(Reason.MISSING_DEPENDENCY, f"the package {name}", libraries.package_of_module(name))
    for header in HEADER.findall(text):
        library = libraries.by_header(header)
        # The header may be the fix's own.
        if library and not any(f"/{path}".endswith(f"/{header}") for path in change.commit.files):
            return Need(Reason.MISSING_DEPENDENCY, f"the headers of {library.package}", library.package)
    return None


def build_failure(log: str) -> str:
    fetched = re.findall(r"^Fetching (\S+)", log, re.M)
    return f"could not fetch {fetched[-1]}" if fetched and "fetch.py" in log else "a set-up command failed"
