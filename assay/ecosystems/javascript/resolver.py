"""Having npm complete a lock file, or write one, as of a date."""

import json
import posixpath
import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from assay.ecosystems.base import Failure, Provisioner, Step
from assay.ecosystems.javascript import lockfiles, registries, steps
from assay.ecosystems.javascript.halves import parse, table
from assay.ecosystems.scripts import LOCKED, locked_files
from assay.records.base import digest
from assay.records.lock import Lock
from assay.records.verdict import Reason
from assay.sandbox import OUT

UNDATED = "The registry gives no publication times, so the dependencies are today's, not the commit's."
CULPRIT = re.compile(
    r"No matching version found for (\S+?)\.?\s|'(\S+)' is not in this registry|No versions .* (\S+)"
)


class Resolved(NamedTuple):
    files: dict[str, str]  # those given, and the lock file
    warnings: tuple[str, ...]


def resolve(
    provisioner: Provisioner, base: Lock, files: Mapping[str, str], root: str, before: str | None
) -> Resolved | Failure:
    """What a lock file among `files` already pins stays pinned."""
    path = posixpath.join(root, "package-lock.json")
    dated = f"--before={before}" if before else ""
    script = f"""set -e
        {steps.ONLINE}
        cd {shlex.quote(f"{LOCKED}/{root}")}
        modern npm install --package-lock-only --package-lock --lockfile-version=3 \
          --ignore-scripts --force {dated}
        cp package-lock.json {OUT}"""
    if before and path not in files and (sample := _any_dependency(files)):
        script += f"\nmodern npm view {shlex.quote(sample)} time --json >{OUT}/times || :"
    given = locked_files(base.model_copy(update={"files": files}))
    step = Step(script, given, steps.helpers(base), indexes=registries.indexes(files))

    def work() -> bytes | Failure:
        answer = provisioner.ask(step, base, online=True)
        if not answer.succeeded:
            return Failure(Reason.RESOLVE_FAILED, _cause(answer.log), answer.log)
        lock = lockfiles.npm_lock(answer.files["package-lock.json"].decode(errors="replace"))
        undated = "times" in answer.files and not re.search(rb'"\d+\.\d+\.\d+[^"]*":', answer.files["times"])
        return json.dumps([lock, [UNDATED] if undated else []]).encode()

    found = provisioner.remember(digest("npm", script, dict(files), base.platform), work)
    if isinstance(found, Failure):
        return found
    lock, warnings = json.loads(found)
    return Resolved({**files, path: lock}, tuple(warnings))


def _any_dependency(files: Mapping[str, str]) -> str | None:
    stubs = [parse(text) for path, text in sorted(files.items()) if path.endswith("package.json")]
    own = {stub.get("name") for stub in stubs}
    wanted = (
        item for s in stubs for kind in ("devDependencies", "dependencies") for item in table(s, kind).items()
    )
    return next((name for name, spec in wanted if name not in own and not re.search("[:/]", spec)), None)


def _cause(log: str) -> str:
    culprit = CULPRIT.search(log)
    return (
        f"could not resolve {next(filter(None, culprit.groups()))}"
        if culprit
        else "npm could not resolve them"
    )
