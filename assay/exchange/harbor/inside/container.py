"""Running a recorded job in this container, as the unprivileged user, as if in a fresh sandbox."""

import io
import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

# The sandbox's folders. The module that defines them needs more libraries than an image should hold.
WORK, OUT, HOME, STATE = map(Path, ("/work", "/out", "/home/assay", "/opt/assay/state"))
WARM = STATE / "warm"
USER_ID = 1000

PRIVATE = Path("/opt/assay/verifier")  # only root can read it
START_TREE = PRIVATE / "start" / "tree.tar"
START_WARM = PRIVATE / "warm"  # the compiler's cache, from the starting tree alone
INSTALLED = PRIVATE / "installed.json"  # the paths that preparing the image added to WORK


def as_user(
    script: str, stdin: bytes = b"", seconds: float | None = None, capture: bool = False
) -> "subprocess.CompletedProcess[bytes]":
    return subprocess.run(
        ["sh", "-c", script],
        input=stdin,
        stdout=subprocess.PIPE if capture else None,
        timeout=seconds,
        cwd="/",
        env={name: value for name, value in os.environ.items() if name != "BASH_ENV"},
        user=USER_ID,
        group=USER_ID,
        extra_groups=[],
        umask=0o022,
    )


def end_processes() -> None:
    as_user("kill -9 -1 2>/dev/null")


def reset(tree: bytes = b"") -> None:
    """Leaves nothing that the user started or wrote. WORK then holds the tar file `tree`."""
    end_processes()
    shared = [path for folder in ("/tmp", "/var/tmp", "/dev/shm") for path in Path(folder).glob("*")]
    remove(WORK, OUT, HOME, STATE, *(path for path in shared if path.lstat().st_uid == USER_ID))
    for folder in (WORK, OUT, HOME, STATE):
        folder.mkdir()
        os.chown(folder, USER_ID, USER_ID)
    unpack(tree, WORK)


def remove(*paths: Path) -> None:
    subprocess.run(["rm", "-rf", "--", *paths], check=True)


def unpack(archive: bytes, folder: Path) -> None:
    if archive:
        as_user(f"mkdir -p {folder} && tar -x -C {folder}", archive).check_returncode()


def give(source: Path, target: Path) -> None:
    """Copies a folder's contents for the user, with their times, which build tools compare."""
    if source.exists():
        subprocess.run(["cp", "-a", f"{source}/.", target], check=True)
        subprocess.run(["chown", "-R", "-h", f"{USER_ID}:{USER_ID}", target], check=True)


def run(job: Path) -> bool:
    """Whether the job in this folder succeeded in its time."""
    give(job / "state", STATE)
    # Not every harness keeps a file's mode on its way here.
    subprocess.run(["chmod", "-R", "u+x", STATE / "scripts"], stderr=subprocess.DEVNULL)
    script = Path(shutil.copyfile(job / "run.sh", STATE / ".job"))
    script.chmod(0o644)
    seconds = json.loads((job / "job.json").read_bytes())["seconds"]
    try:
        return as_user(f"sh {script} 2>&1", seconds=seconds).returncode == 0
    except subprocess.TimeoutExpired:
        print(f"Stopped after {seconds:g} s.", flush=True)
        raise
    finally:
        end_processes()
        remove(script)


def install(job: Path, tree: bytes) -> bytes | None:
    """What building the project from `tree` made, as a tar file from /. None if it does not build."""
    if not job.exists():
        return empty_archive()
    reset(tree)
    give(START_WARM, WARM)
    if not run(job):
        return None
    collected = as_user(json.loads((job / "job.json").read_bytes())["collect"], capture=True)
    return None if collected.returncode else collected.stdout


def run_with(job: Path, tree: bytes, products: bytes) -> None:
    reset(tree)
    as_user(f"cat >{STATE}/products.tar", products).check_returncode()
    run(job)


def empty_archive() -> bytes:
    buffer = io.BytesIO()
    tarfile.open(fileobj=buffer, mode="w").close()
    return buffer.getvalue()


def files_in(folder: Path) -> dict[str, Path]:
    """Plain files and links, by relative path. No link is followed, and git's own folders are left out."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(parent, name) for name in (*folders, *names) if name != ".git"):
            if path.is_symlink() or path.is_file():
                found[str(path.relative_to(folder))] = path
    return found
