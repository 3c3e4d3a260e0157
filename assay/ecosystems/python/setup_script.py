"""What a setup.py passes to `setup()`, found by running it in the sandbox."""

import json
from typing import Any

from assay.ecosystems.base import SCRIPTS, Failure, Provisioner, Step
from assay.ecosystems.python import steps
from assay.ecosystems.python.requirements import REQUIREMENTS_FILE
from assay.ecosystems.scripts import inside
from assay.history import Snapshot
from assay.records.base import digest
from assay.records.lock import Lock
from assay.records.verdict import Reason
from assay.sandbox import OUT, WORK


class SetupStoppedError(Exception):
    """Carries a failure out of the reading of a project's files."""


def packaging_files(project: Snapshot) -> dict[str, str]:
    named = ("setup.py", "setup.cfg", "pyproject.toml", "Pipfile")
    return {
        path: e.oid for path, e in project.files.items() if path in named or REQUIREMENTS_FILE.fullmatch(path)
    }


def setup_arguments(provisioner: Provisioner, base: Lock, project: Snapshot) -> dict[str, Any]:
    if "setup.py" not in project.files:
        return {}
    files = {
        "read_setup.py": inside(__file__, "read_setup.py"),
        "folder": f"{WORK}/{project.folder}".encode(errors="surrogateescape"),
    }
    # A script that raises will always raise. One that was killed may only have met a busy machine.
    script = (
        f'cd "$(cat {SCRIPTS}/folder)" && {steps.PYTHON} {SCRIPTS}/read_setup.py {OUT}/setup.json'
        "\n[ $? -lt 128 ]"
    )

    def run() -> bytes | Failure:
        answer = provisioner.ask(Step(script, files), base, project, online=False)
        if not answer.succeeded:
            return Failure(Reason.RESOLVE_FAILED, "setup.py was stopped before it could be read", answer.log)
        return answer.files.get("setup.json", b"{}")

    answer = provisioner.remember(digest(files, packaging_files(project), base), run)
    if isinstance(answer, Failure):
        raise SetupStoppedError(answer)
    try:
        return dict(json.loads(answer))
    except (ValueError, TypeError):
        return {}
