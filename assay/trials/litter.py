"""New files that are no part of a change: caches, build output, a tool's notes, and whatever git ignores."""

import posixpath
import tempfile
from collections.abc import Collection, Mapping
from functools import cached_property

from assay.ecosystems.paths import ancestors, matcher
from assay.errors import GitError
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.git import decode, encode
from assay.history.store import LINK, SUBMODULE

IGNORE_FILE = ".gitignore"
# A program made any new folder that holds one of these, whatever the folder is called.
MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt", "maven-status", "conda-meta")
_CACHES = (
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".cache"),
    *(".venv", "node_modules", ".gradle", "CMakeFiles", ".claude", ".codex", ".gemini", ".opencode"),
)
# As a developer's own global ignore file would have them. The project's rules outrank these.
LEFTOVERS = (
    *("*.py[co]", "*.egg-info/", ".coverage", ".coverage.*", ".aider*", "*.traj.json", "nohup.out"),
    *("*.log", "*.tmp", "*.orig", "*.rej", "*.bak", "*.sw[op]", "*~", ".DS_Store"),
)
# Nobody writes these by hand. That only says how an ignored file is reported, and drops nothing.
_PRODUCTS = (
    *("*.[oad]", "*.so", "*.so.*", "*.class", "*.jar", "*.test", "*.out", "*.exe", "*.gcda", "*.gcno"),
    *("*.map", "*.tsbuildinfo", "*.mo", "*.lock", "*-lock.*", "coverage.*", "_version.py", "*.cmake"),
    *(".*/", ".*cache", "CMakeCache.txt"),
)
_BUILD_FOLDERS = ("build", "dist", "target")
_OUTPUT_FOLDERS = (*_BUILD_FOLDERS, "_build", "out", "bin", "lib", "es", "esm", "cjs", "coverage", "htmlcov")
_MANIFESTS = (
    *("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "pom.xml"),
    *("build.gradle", "build.gradle.kts", "CMakeLists.txt", "Makefile"),
)


class Litter:
    def __init__(self, start: Snapshot, wanted: Collection[str] = ()) -> None:
        """`wanted` paths are never litter: a project may commit a file that it also ignores."""
        self.start = start
        self._tracked = {*start.files, *wanted}
        self._in_use = {folder for path in self._tracked for folder in ancestors(path)}
        self._projects = {"", *(posixpath.dirname(p) for p in start.files if p.endswith(_MANIFESTS))}
        names = set(map(posixpath.basename, self._in_use))
        self.folders = tuple(name for name in _CACHES if name not in names)  # by name, at any depth

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """The paths of the ignored folders that builds fill. They can be huge, so they are never read."""
        beside = (posixpath.join(project, name) for project in self._projects for name in _BUILD_FOLDERS)
        unused = [f"{folder}/" for folder in beside if folder not in self._in_use]
        ignored = _git_ignores(self.start.store, ignore_files(self.start.files), unused)
        return tuple(
            sorted((folder[:-1] for folder, yes in ignored.items() if yes), key=lambda f: (len(f), f))
        )

    @cached_property
    def start_bytes(self) -> int:
        oids = [entry.oid for entry in self.start.files.values() if entry.mode != SUBMODULE]
        return sum(filter(None, self.start.store.sizes(oids)))

    def among(self, paths: Collection[str], rules: Mapping[str, Entry]) -> set[str]:
        """`rules` are the ignore files as the tool left them."""
        new = [path for path in paths if path not in self._tracked]
        ignored = _git_ignores(self.start.store, rules, new)
        return {path for path in new if ignored.get(path, matcher(LEFTOVERS)(path))}

    def may_be_meant(self, path: str) -> bool:
        """Whether a file that is dropped could be a tool's own work, and not a by-product of it."""
        is_output = any(
            posixpath.basename(folder) in _OUTPUT_FOLDERS
            and posixpath.dirname(folder) in self._projects
            and folder not in self._in_use
            for folder in ancestors(path)
        )
        return path in self._tracked or not (is_output or matcher((*LEFTOVERS, *_PRODUCTS))(path))


def ignore_files(files: Mapping[str, Entry]) -> dict[str, Entry]:
    return {
        path: entry
        for path, entry in files.items()
        if posixpath.basename(path) == IGNORE_FILE and entry.mode not in (LINK, SUBMODULE)
    }


def _git_ignores(store: ObjectStore, rules: Mapping[str, Entry], paths: Collection[str]) -> dict[str, bool]:
    """git's answer for each path that a rule matches. It reads the rules from an index, not from disk."""
    if not (rules and paths):
        return {}
    # git calls nothing in its index ignored, so an ignore file is judged as another hidden file beside it.
    asked = {f"./{path}{'-' if path in rules else ''}": path for path in paths}
    listed = "".join(f"{entry.mode} {entry.oid}\t{path}\0" for path, entry in rules.items())
    with tempfile.TemporaryDirectory(dir=store.folder) as folder:
        variables = {
            "GIT_INDEX_FILE": f"{folder}/.git",
            "GIT_WORK_TREE": folder,
            "GIT_LITERAL_PATHSPECS": "0",
        }

        def git(*arguments: str, stdin: str) -> str:
            return decode(store.git.run(*arguments, stdin=encode(stdin), variables=variables))

        git("update-index", "-z", "--index-info", stdin=listed)
        git("update-index", "-z", "--skip-worktree", "--stdin", stdin="\0".join(rules))
        try:
            fields = git("check-ignore", "-z", "--verbose", "--stdin", stdin="\0".join(asked)).split("\0")
        except GitError as error:
            if error.cause.endswith("exit 1"):  # no rule matches any
                return {}
            raise
    return {asked[path]: rule[0] != "!" for rule, path in zip(fields[2::4], fields[3::4], strict=True)}
