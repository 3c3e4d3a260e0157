"""What a setup.py passes to `setup()`, found by running it in the sandbox."""

import json
from collections.abc import Iterable
from functools import partial
from hashlib import sha256
from typing import Any

from assay.ecosystems.base import SCRIPTS, Failure, Provisioner, Step
from assay.ecosystems.python import old, steps
from assay.ecosystems.python.layout import NO_PROJECT
from assay.ecosystems.python.old.backport import scripts
from assay.ecosystems.python.requirements import REQUIREMENTS_FILE
from assay.history import Snapshot
from assay.history.git import decode
from assay.records.base import digest
from assay.records.lock import Lock
from assay.records.verdict import Reason
from assay.sandbox import OUT, WORK

# A script that raises will always raise. One that was killed may only have met a busy machine.
READ_SETUP = f"""\
cd "$(cat {SCRIPTS}/folder)" && {steps.PYTHON} {SCRIPTS}/read_setup.py {OUT}/setup.json {OUT}/opened
[ $? -lt 128 ]"""


class SetupStoppedError(Exception):
    """Carries a failure out of the reading of a project's files."""


def packaging_files(project: Snapshot) -> dict[str, str]:
    named = ("setup.py", "setup.cfg", "pyproject.toml", "Pipfile")
    return {
        path: e.oid for path, e in project.files.items() if path in named or REQUIREMENTS_FILE.fullmatch(path)
    }


def setup_arguments(provisioner: Provisioner, base: Lock, project: Snapshot) -> dict[str, Any]:
    """An answer is shared between trees that agree on every file which the script opened to give it."""
    if "setup.py" not in project.files:
        return {}
    files = {
        **scripts(["read_setup.py"], old.holds_old(base.toolchain)),
        "folder": f"{WORK}/{project.folder}".encode(errors="surrogateescape"),
    }
    # A script may also look for a data file without opening it.
    names = [path for path in project.files if not path.endswith(".py") and not NO_PROJECT.match(path)]
    key = digest(files, packaging_files(project), names, base)
    while True:
        kept = provisioner.remember(key, partial(_run, provisioner, Step(READ_SETUP, files), base, project))
        if isinstance(kept, Failure):
            raise SetupStoppedError(kept)
        arguments, opened = json.loads(kept)
        if (ours := _hashes(project, opened)) == opened:
            return dict(arguments)
        key = digest(key, ours)


def _run(provisioner: Provisioner, step: Step, base: Lock, project: Snapshot) -> bytes | Failure:
    answer = provisioner.ask(step, base, project, online=False)
    if not answer.succeeded:
        return Failure(Reason.RESOLVE_FAILED, "setup.py was stopped before it could be read", answer.log)
    try:
        arguments = dict(json.loads(answer.files.get("setup.json", b"{}")))
    except (ValueError, TypeError):
        arguments = {}
    opened = decode(answer.files.get("opened", b"")).split("\0")
    in_tree = {path.removeprefix(f"{WORK}/") for path in opened if path.startswith(f"{WORK}/")}
    return json.dumps([arguments, _hashes(project, sorted(in_tree))]).encode()


def _hashes(project: Snapshot, paths: Iterable[str]) -> dict[str, str]:
    """Paths are from the repository's root. A missing file has an empty hash."""
    contents = {path: Snapshot(project.store, project.tree).read(path) for path in paths}
    return {path: "" if data is None else sha256(data).hexdigest() for path, data in contents.items()}
