"""New files that are no part of a change: caches, build output, a tool's notes, and whatever git ignores."""

import posixpath
import tempfile
from collections.abc import Collection, Mapping
from functools import cached_property

from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.declaration import ByProducts
from assay.ecosystems.file_kinds import manifests
from assay.ecosystems.paths import ancestors, matcher
from assay.errors import GitError
from assay.history import Entry, ObjectStore, Snapshot
from assay.history.git import decode, encode
from assay.history.store import LINK, SUBMODULE

IGNORE_FILE = ".gitignore"
# Those of no one language.
_COMMON = ByProducts(
    caches=(".cache", ".claude", ".codex", ".gemini", ".opencode"),
    markers=("CACHEDIR.TAG", "conda-meta"),
    ignored=(
        *(".aider*", "*.traj.json", "nohup.out"),
        *("*.log", "*.tmp", "*.orig", "*.rej", "*.bak", "*.sw[op]", "*~", ".DS_Store"),
    ),
    build_folders=("build", "dist"),
    build_files=("Makefile",),
    generated=("*.out", "*.exe", "*.mo", "*.lock", "*-lock.*", "coverage.*", ".*/", ".*cache"),
    output_folders=("_build", "out", "bin", "lib", "coverage"),
)


def by_products() -> ByProducts:
    """Of all ecosystems, as one repository may hold many languages."""
    tables = [vars(table) for table in (*(each.by_products for each in ECOSYSTEMS.values()), _COMMON)]
    return ByProducts(
        **{key: tuple(dict.fromkeys(name for table in tables for name in table[key])) for key in tables[0]}
    )


class IgnoredFiles:
    def __init__(self, start: Snapshot, wanted: Collection[str] = ()) -> None:
        """`wanted` paths are never ignored: a project may commit a file that it also ignores."""
        self.start, self._usual = start, by_products()
        self._tracked = {*start.files, *wanted}
        self._in_use = {folder for path in self._tracked for folder in ancestors(path)}
        build_files = (*manifests(), *self._usual.build_files)
        self._projects = {"", *(posixpath.dirname(p) for p in start.files if p.endswith(build_files))}
        names = set(map(posixpath.basename, self._in_use))
        self.folders = tuple(
            name for name in self._usual.caches if name not in names
        )  # by name, at any depth

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        """The paths of the ignored folders that builds fill. They can be huge, so they are never read."""
        beside = (
            posixpath.join(project, name) for project in self._projects for name in self._usual.build_folders
        )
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
        return {path for path in new if ignored.get(path, matcher(self._usual.ignored)(path))}

    def may_be_meant(self, path: str) -> bool:
        """Whether a file that is dropped could be a tool's own work, and not a by-product of it."""
        usual = self._usual
        is_output = any(
            posixpath.basename(folder) in (*usual.build_folders, *usual.output_folders)
            and posixpath.dirname(folder) in self._projects
            and folder not in self._in_use
            for folder in ancestors(path)
        )
        return path in self._tracked or not (is_output or matcher((*usual.ignored, *usual.generated))(path))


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
