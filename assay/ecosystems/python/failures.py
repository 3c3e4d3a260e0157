"""Telling from a Python failure what the environment lacks."""

import re

from assay.ecosystems.base import ChangeView
from assay.ecosystems.needs import Need
from assay.ecosystems.python import layout, libraries, names
from assay.records.verdict import Reason

MODULE = re.compile(r"(?:No module named|could not import) ['\"]?(\w+)([\w.]*)")
FIXTURE = re.compile(r"fixture '(\w+)' not found")
OPTION = re.compile(r"unrecognized arguments: --(?:disable-|allow-|no-)?([a-z]+)")
ASYNC = re.compile(r"async def functions? (are|is) not natively supported")
PROGRAM = re.compile(r"_execute_child.*No such file or directory: '([\w.+-]+)'", re.S)
LIBRARY = re.compile(r"(lib[\w.+-]+\.so[\d.]*): cannot open shared object file")


def need(message: str, change: ChangeView) -> Need | None:
    # First, as a package may try other modules before it says which library it wants.
    if native := min(libraries.asked_for(message), default=None):
        return Need(Reason.MISSING_DEPENDENCY, f"the {native} library", kind=native)
    if module := _lacking_module(message, change):
        return Need(Reason.MISSING_DEPENDENCY, f"the module {module}", module)
    if program := PROGRAM.search(message):
        return Need(Reason.MISSING_DEPENDENCY, f"the program {program.group(1)}")
    if library := LIBRARY.search(message):
        return Need(Reason.MISSING_DEPENDENCY, f"the library {library.group(1)}")
    return None


def _lacking_module(message: str, change: ChangeView) -> str | None:
    # The last one, as code often falls back from one import to another.
    for module, _ in MODULE.findall(message)[-1:]:
        if not any(layout.provides(snapshot, module) for snapshot in (change.commit, change.parent)):
            return str(module)
    if fixture := FIXTURE.search(message):
        return names.FIXTURES.get(fixture.group(1))
    if option := OPTION.search(message):
        return names.OPTIONS.get(option.group(1))
    return "pytest_asyncio" if ASYNC.search(message) else None
