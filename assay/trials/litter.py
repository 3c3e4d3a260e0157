"""New files that are no part of a change: caches, a tool's own notes, and whatever the project ignores."""

import posixpath
from collections.abc import Collection

from pathspec import GitIgnoreSpec

from assay.history import Snapshot

_FOLDERS = (
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".cache"),
    *(".venv", "venv", "node_modules", ".gradle", ".claude", ".codex", ".gemini", ".opencode"),
)
_FILES = GitIgnoreSpec.from_lines(
    [
        *("*.py[co]", "*.egg-info/", ".coverage", ".coverage.*", ".aider*", "*.traj.json", "nohup.out"),
        *("*.log", "*.tmp", "*.orig", "*.rej", "*.bak", "*.sw[op]", "*~", ".DS_Store"),
    ]
)
_BUILD_FOLDERS = ("build", "dist", "target")


class Litter:
    """Judged by the tree that the tool started from, so that editing `.gitignore` changes nothing."""

    def __init__(self, start: Snapshot, wanted: Collection[str] = ()) -> None:
        """`wanted` paths are never litter: a project may commit a file that it also ignores."""
        self._tracked = {*start.files, *wanted}
        self._ignores = {
            path.removesuffix(".gitignore"): _spec(start.text(path))
            for path in start.files
            if posixpath.basename(path) == ".gitignore"
        }
        in_use = {folder for path in start.files for folder in path.split("/")[:-1]}
        ignored_builds = (name for name in _BUILD_FOLDERS if self._is_ignored(f"{name}/"))
        # These can be huge, so they are not even fetched from the sandbox.
        self.folders = tuple(name for name in (*_FOLDERS, *ignored_builds) if name not in in_use)

    def __contains__(self, path: str) -> bool:
        if path in self._tracked:
            return False
        in_folder = any(folder in self.folders for folder in path.split("/")[:-1])
        return in_folder or _FILES.match_file(path) or self._is_ignored(path)

    def _is_ignored(self, path: str) -> bool:
        for folder in sorted(filter(path.startswith, self._ignores), key=len, reverse=True):
            ignored = self._ignores[folder].check_file(path.removeprefix(folder)).include
            if ignored is not None:
                return ignored
        return False


def _spec(text: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_pattern, text.splitlines()))


def _is_pattern(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:  # git passes over such a line
        return False
    return True
