"""Opening the repository to be mined: a work tree, a bare repository or a URL."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from assay.cache import Cache
from assay.errors import GitError, InputError
from assay.history.git import ISOLATED, Git, MissingObjectError, decode
from assay.history.store import ObjectStore

URL = re.compile(r"\w[\w+.-]*://|[\w.-]+@[\w.-]+:")
CREDENTIALS = re.compile(r"(?<=://)[^/@\s]*@")

# The user named this repository, and nothing that its settings name is run. Before 2.38, git takes these
# only from a file.
TRUSTING = "[safe]\ndirectory = *\nbareRepository = all\n"


@dataclass(frozen=True)
class Repository:
    name: str
    location: str
    work_tree: Path | None
    git_folder: Path
    shallow: frozenset[str]  # commits whose parents the clone lacks
    store: ObjectStore
    original: Git  # only for resolving names

    def resolve(self, rev: str) -> str:
        try:
            return self.original.text("rev-parse", "--verify", "--end-of-options", f"{rev}^{{commit}}")
        except GitError:
            with _opening(Path(self.location)):
                any_commit = self.original.text("rev-list", "--all", "--max-count=1")
            if not any_commit:
                raise InputError(f"{self.location} has no commits.") from None
            raise InputError(
                f"{self.location} has no revision {rev!r}.", "Name a commit, a branch or a tag that it holds."
            ) from None

    def version_at(self, commit: str) -> str | None:
        """The release number in the nearest tag."""
        tag = self.store.git.text(
            "describe", "--tags", "--always", "--abbrev=0", "--match=*[0-9].[0-9]*", commit
        )
        found = re.search(r"\d+(\.\d+)+", tag)
        return found.group() if found else None

    def messages(self, commit: str, parent: str) -> list[str]:
        """The commit's own message, then those of the branch that it merged, oldest first."""
        log = ("log", "-z", "--format=%B", "--encoding=UTF-8")
        own = self.store.git.run(*log, "--max-count=1", commit)
        branch = self.store.git.run(*log, "--no-merges", "--reverse", f"{commit}^@", f"^{parent}")
        return [text.strip() for text in (own + branch).decode(errors="replace").split("\0")[:-1]]


@contextmanager
def open_repository(location: str, cache: Cache) -> Iterator[Repository]:
    with cache.temporary() as scratch:
        Git(scratch).version()
        remote = bool(URL.match(location)) and not os.path.exists(location)
        folder = _clone(location, scratch) if remote else Path(location).expanduser().resolve()
        if not folder.is_dir():
            raise InputError(
                f"{location} is not a folder.", "Give a work tree, a bare repository or a git URL."
            )
        if not os.access(folder, os.R_OK | os.X_OK):
            raise InputError(f"You have no right to read {folder}.")
        (scratch / "settings").write_text(TRUSTING)
        original = Git(folder, {**ISOLATED, "GIT_CONFIG_GLOBAL": str(scratch / "settings")})
        git_folder, object_format, work_tree = _describe(original, folder)
        (scratch / "store").mkdir()
        store = ObjectStore(scratch / "store", _object_folders(git_folder), object_format)
        shallow = git_folder / "shallow"
        if shallow.exists():
            shutil.copyfile(shallow, store.folder / "shallow")
        with _opening(folder):
            tags = original.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        (store.folder / "packed-refs").write_bytes(tags)
        shown = CREDENTIALS.sub("", location) if remote else str(folder)
        name = re.split(r"[/:]", shown.removesuffix("/.git").rstrip("/"))[-1].removesuffix(".git")
        boundary = frozenset(shallow.read_text().split() if shallow.exists() else ())
        try:
            yield Repository(name, shown, work_tree, git_folder, boundary, store, original)
        except MissingObjectError as error:
            raise _incomplete(original, shown, error) from None
        finally:
            store.close()


@contextmanager
def _opening(folder: Path) -> Iterator[None]:
    try:
        yield
    except GitError as error:
        looks_like_one = any(os.path.lexists(folder / name) for name in (".git", "objects"))
        if "not a git repository" in error.cause and not looks_like_one:
            raise InputError(
                f"{folder} is not a git repository.", "Give a work tree, a bare repository or a git URL."
            ) from None
        raise InputError(
            f"git cannot open {folder}: {error.cause.partition(' failed: ')[2] or error.cause}",
            "Repair the repository or clone it again. If a newer git made it, upgrade git.",
        ) from None


def _incomplete(git: Git, location: str, error: MissingObjectError) -> InputError:
    settings = decode(git.run("config", "--local", "--list"))
    if partial := re.search(r"^remote\..*\.partialclonefilter=(.*)", settings, re.M):
        return InputError(
            f"{location} was cloned with `--filter={partial.group(1)}`, and lacks part of its history.",
            "Clone it again with no filter, or give its URL.",
        )
    return InputError(
        f"{location} lacks part of its history: {error.cause}", "Check it with `git fsck`, or clone it again."
    )


def _describe(git: Git, folder: Path) -> tuple[Path, str, Path | None]:
    asked = ("--git-common-dir", "--show-object-format", "--is-inside-work-tree", "--show-prefix")
    with _opening(folder):
        lines = decode(git.run("rev-parse", "--path-format=absolute", *asked)).split("\n")
    git_folder, object_format, in_work_tree, prefix = lines[:4]
    if prefix:
        raise InputError(
            f"{folder} is a folder inside a repository, not a repository.",
            f"Give the repository itself, with `--path {prefix.rstrip('/')}` to mine only this folder.",
        )
    return Path(git_folder), object_format, folder if in_work_tree == "true" else None


def _object_folders(git_folder: Path) -> list[Path]:
    """The repository's objects and its submodules'."""
    folders = [git_folder / "objects"]
    for parent, children, files in os.walk(git_folder / "modules"):
        if "HEAD" in files and "objects" in children:
            folders.append(Path(parent, "objects"))
            children[:] = [child for child in children if child == "modules"]
    return folders


def _clone(url: str, scratch: Path) -> Path:
    # The one step that needs the user's settings: credentials, proxies and certificates.
    user = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    try:
        Git(scratch, user).run("clone", "--quiet", "--bare", "--template=", "--", url, str(scratch / "clone"))
    except GitError as error:
        raise InputError(
            CREDENTIALS.sub("", f"{url} could not be cloned: {error}"),
            "Clone it yourself, then give the folder.",
        ) from None
    return scratch / "clone"
