"""`image toolchain|environment|start FOLDER`: the steps of the Dockerfile that run jobs."""

import json
import os
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

from assay.exchange.harbor.inside import container
from assay.exchange.harbor.inside.container import OUT, START_TREE, START_WARM, STATE, WARM, WORK

TOOLCHAIN, ENVIRONMENT, ACTIVATE = (Path("/opt/assay", name) for name in ("toolchain", "env", "activate"))
_OF_ONE_SHELL = ("PWD", "OLDPWD", "SHLVL", "_", "ASSAY_REPORT", "ASSAY_REPORT_DIR")
# Root, which runs the verifier, must never search folders that the agent can write to.
_PROFILE = f"if [ -O {STATE} ]; then . {ACTIVATE}; fi\n"
_EVERY_BASH = f'if [ -z "${{ASSAY_ACTIVE-}}" ]; then {_PROFILE.strip()}; fi\n'


def toolchain(job: Path) -> None:
    """Lays what the job makes over the toolchain. Touching the rest would copy it into this layer."""
    container.reset()
    container.give(TOOLCHAIN, WORK)
    _must_run(job)
    _make_read_only(OUT)
    subprocess.run(["cp", "-a", f"{OUT}/.", TOOLCHAIN], check=True)
    container.reset()


def environment(job: Path) -> None:
    """Builds the lock's dependencies."""
    container.reset()
    _must_run(job)
    container.remove(STATE / "scripts")  # it holds the certificates
    subprocess.run(["mv", STATE, ENVIRONMENT], check=True)
    _make_read_only(ENVIRONMENT)


def start(folder: Path) -> None:
    """Leaves the starting tree in WORK, installed, so that an agent can run the tests as they will be run."""
    tree = START_TREE.read_bytes()
    products = container.install(folder / "install", tree)  # the task may be to make it build
    if WARM.exists():
        subprocess.run(["mv", WARM, START_WARM], check=True)
    container.run_with(folder / "activate", tree, products or container.empty_archive())
    container.give(START_WARM, WARM)
    container.unpack((folder / "git.tar").read_bytes(), WORK / ".git")
    with tarfile.open(START_TREE) as archive:
        added = container.files_in(WORK).keys() - set(archive.getnames())
    container.INSTALLED.write_text(json.dumps(sorted(added)))
    _keep_variables(OUT / "variables")


def _keep_variables(listing: Path) -> None:
    pairs = (os.fsdecode(entry).partition("=") for entry in listing.read_bytes().split(b"\0") if entry)
    changed = {name: value for name, _, value in pairs if os.environ.get(name) != value}
    lines = [
        f"export {name}={shlex.quote(value)}\n"
        for name, value in (changed | {"ASSAY_ACTIVE": "1"}).items()
        if name not in _OF_ONE_SHELL
    ]
    listing.unlink()
    ACTIVATE.write_bytes(os.fsencode("".join(lines)))
    ACTIVATE.with_name("bash-env").write_text(_EVERY_BASH)
    Path("/etc/profile.d").mkdir(exist_ok=True)
    Path("/etc/profile.d/assay.sh").write_text(_PROFILE)


def _make_read_only(folder: Path) -> None:
    subprocess.run(["chown", "-R", "-h", "0:0", folder], check=True)
    subprocess.run(["chmod", "-R", "a+rX,go-w", folder], check=True)


def _must_run(job: Path) -> None:
    if not container.run(job):
        sys.exit(f"The step {job.name} failed.")


if __name__ == "__main__":
    {"toolchain": toolchain, "environment": environment, "start": start}[sys.argv[1]](Path(sys.argv[2]))
