"""Starting one test script: by itself, or through the script by which the project runs its tests."""

import os
import re
from pathlib import Path

from .cases import SCRIPT_SUFFIXES, SOURCE, TEST_SCRIPTS
from .planned import PlannedRun
from .targets import read

ONE_FILE = re.compile(r"--(?:single|test-?file|file|suite|unit)(?![\w-])")
KEEP_GOING = re.compile(r"--(?:durable|keep-going|continue-on-(?:error|failure)|no-fail-fast)(?![\w-])")


def runs(file: str) -> list[PlannedRun]:
    path = os.path.relpath(file)
    if SOURCE.search(file):
        return []
    if os.access(file, os.X_OK) and read(file).startswith("#!"):
        return [PlannedRun(path, [file], os.getcwd())]
    if not path.endswith(SCRIPT_SUFFIXES):
        return []
    if not (starters := _starters(path)):
        interpreter = {".sh": "bash", ".bash": "bash", ".t": "perl"}.get(Path(path).suffix)
        return [PlannedRun(path, [interpreter, path], os.getcwd())] if interpreter else []
    # Of several, one that lists this file; otherwise the plainest.
    starter = next((each for each in starters if _spelling(path, read(each))), starters[0])
    harness = _with_its_files(starter)
    options = [*KEEP_GOING.findall(harness)[:1], *ONE_FILE.findall(harness)[:1]]
    adds_suffix = re.search(rf"\$\{{?\w+\}}?{re.escape(Path(path).suffix)}\b", harness)
    name = _spelling(path, harness) or (_spellings(path)[-1] if adds_suffix else path)
    return [PlannedRun(path, [f"./{starter}", *options, name], os.getcwd())]


def _starters(path: str) -> list[str]:
    folders = {Path(), Path(Path(path).parts[0])}
    found = (file for folder in folders for glob in TEST_SCRIPTS for file in folder.glob(glob))
    scripts = (str(file) for file in found if os.access(file, os.X_OK) and read(file).startswith("#!"))
    return sorted(scripts, key=lambda script: (len(script), script))


def _with_its_files(script: str) -> str:
    """Its text, and that of the scripts that it hands over to."""
    text = read(script)
    named = (
        word for word in dict.fromkeys(re.findall(r"\w[\w./-]*", text)) if word.endswith(SCRIPT_SUFFIXES)
    )
    return "\n".join([text, *map(read, named)])


def _spellings(path: str) -> list[str]:
    """With and without the tests' folder, and the suffix."""
    inner = path.partition("/")[2] or path
    return [path, inner, os.path.splitext(path)[0], os.path.splitext(inner)[0]]


def _spelling(path: str, text: str) -> str | None:
    whole = (
        name for name in _spellings(path) if re.search(rf"(?<![\w./-]){re.escape(name)}(?![\w./-])", text)
    )
    return next(whole, None)
