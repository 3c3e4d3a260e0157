"""Downloads what a project asks FetchContent for. It runs online, while an environment is made."""

import hashlib
import json
import os
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from .targets import read

ARCHIVE = "archive"  # in place of a git revision


def pin(downloads: str, request: str, answer: str) -> None:
    """Writes the commit that a revision meant on a day, or an archive's hash."""
    url, revision, day = json.loads(read(request))
    if revision == ARCHIVE:
        Path(answer).write_text(_hash(_archive(downloads, url, fresh=True)))
        return
    mirror = _mirror(downloads, url, fresh=True)
    branch = revision.removeprefix("origin/")
    if branch == "HEAD" or _git(mirror, "for-each-ref", f"refs/heads/{branch}"):
        dated = _git(mirror, "rev-list", "-1", "--first-parent", f"--before={day}T23:59:59Z", branch, "--")
        revision = dated or branch
    Path(answer).write_text(
        _git(mirror, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    )


def unpack(downloads: str, request: str, sources: str) -> None:
    for name, url, version, sha256 in json.loads(read(request)):
        print(f"Fetching {name}", flush=True)
        place = Path(sources, name)
        if version == ARCHIVE:
            _extract(downloads, url, sha256, place)
            continue
        mirror = _mirror(downloads, url, fresh=False)
        if subprocess.call(["git", "-C", mirror, "cat-file", "-e", version]):
            _mirror(downloads, url, fresh=True)
        _git(Path(sources), "clone", "--quiet", "--shared", "--no-checkout", str(mirror), name)
        _git(place, "checkout", "--quiet", version)
        _git(place, "remote", "set-url", "origin", url)
        _git(place, "submodule", "update", "--init", "--recursive")
        shutil.rmtree(place / ".git")


def _extract(downloads: str, url: str, sha256: str, place: Path) -> None:
    archive = _archive(downloads, url, fresh=False)
    if _hash(archive) != sha256 and _hash(_archive(downloads, url, fresh=True)) != sha256:
        raise SystemExit(f"{url} no longer has the content that was locked")
    with tempfile.TemporaryDirectory() as scratch:
        if subprocess.call(["cmake", "-E", "tar", "xf", archive], cwd=scratch):  # a single header, say
            shutil.copy(archive, Path(scratch, os.path.basename(url)))
        top = list(Path(scratch).iterdir())
        shutil.copytree(top[0] if len(top) == 1 and top[0].is_dir() else scratch, place, symlinks=True)


def _place(downloads: str, url: str) -> Path:
    Path(downloads).mkdir(parents=True, exist_ok=True)
    return Path(downloads, hashlib.sha256(url.encode()).hexdigest()[:24])


def _archive(downloads: str, url: str, fresh: bool) -> Path:
    place = _place(downloads, url)
    if fresh or not place.exists():
        with urllib.request.urlopen(url, timeout=120) as response:
            content = response.read()
        with tempfile.NamedTemporaryFile(dir=downloads, delete=False) as partial:
            partial.write(content)
        os.replace(partial.name, place)
    return place


def _mirror(downloads: str, url: str, fresh: bool) -> Path:
    place = _place(downloads, url)
    if not place.exists():
        with tempfile.TemporaryDirectory(dir=downloads) as scratch:
            _git(Path(scratch), "clone", "--quiet", "--bare", "--", url, "clone")
            if not place.exists():  # another job may have been quicker
                Path(scratch, "clone").rename(place)
    elif fresh:
        _git(place, "fetch", "--quiet", "--tags", "--force", "origin", "refs/heads/*:refs/heads/*")
    return place


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _git(folder: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=folder, text=True).strip()
