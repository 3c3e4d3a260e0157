"""A row as a commit on its base. It is written to a scratch store, so the user's clone is only read."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from assay.cache import Cache
from assay.config import MiningConfig
from assay.ecosystems.paths import literal
from assay.errors import InputError
from assay.exchange.instances.reading import Instance
from assay.gate import holds_inline_tests
from assay.history import Change, MissingObjectError, ObjectStore, PatchError, Repository, open_repository
from assay.mining.resume import holds
from assay.mining.triage import Candidate, Triage
from assay.records.suite import MineSettings
from assay.tools.patches import changes_of

_LONGEST_SUBJECT = 200


class UnusableRowError(InputError):
    """It is listed as lost, and the other rows go on."""


@dataclass(frozen=True)
class RowCommit:
    instance: Instance
    change: Change
    test_paths: tuple[str, ...]
    fix_paths: tuple[str, ...]

    def candidate(self, repository: Repository, config: MiningConfig, settings: MineSettings) -> Candidate:
        """The row says which files are its tests, whatever their names suggest."""
        triage = Triage(repository, self.change.commit, config)
        environment = triage.settings(self.change)
        usual, is_test = triage.protected(environment), triage.usual_tests
        tests = (
            literal(path)
            for path in self.test_paths
            if not (is_test(path) or path in self.fix_paths or holds_inline_tests(usual, path))
        )
        fix = (f"!{literal(path)}" for path in self.fix_paths if path not in self.test_paths)
        environment = environment.model_copy(update={"test_globs": (*environment.test_globs, *tests, *fix)})
        return Candidate(self.change, environment, triage.protected(environment), settings)


class Clones:
    """Those in one folder. Each is opened once, and stays open until `stack` is left."""

    def __init__(self, folder: Path, cache: Cache, stack: ExitStack) -> None:
        if not folder.is_dir():
            raise InputError(f"--repos {folder} is not a folder.", "Name the folder that holds your clones.")
        self._folder, self._cache, self._stack = folder, cache, stack
        self._opened: dict[Path, Repository] = {}

    def holding(self, instance: Instance) -> Repository:
        problem = f"{self._folder} has no clone of {instance.repository}"
        for place in self._places(instance.repository):
            try:
                repository = self._open(place)
            except InputError as error:
                problem = error.cause.rstrip(".")
                continue
            if holds(repository, f"{instance.base_commit}^{{commit}}"):
                return repository
            problem = f"{place} lacks the base commit {instance.base_commit[:12]}"
        raise UnusableRowError(problem)

    def _places(self, name: str) -> Iterator[Path]:
        if _is_repository(self._folder):
            yield self._folder
        for spelling in dict.fromkeys((name, name.replace("/", "__"), name.rpartition("/")[2])):
            yield from filter(_is_repository, (self._folder / spelling, self._folder / f"{spelling}.git"))

    def _open(self, place: Path) -> Repository:
        if (place := place.resolve()) not in self._opened:
            clone = self._stack.enter_context(open_repository(str(place), self._cache))
            # Workers open `git_folder` for themselves, and must find the rows' commits there.
            (clone.store.folder / "lfs").symlink_to(clone.git_folder / "lfs")
            self._opened[place] = replace(clone, git_folder=clone.store.folder)
        return self._opened[place]


def commit_row(store: ObjectStore, instance: Instance) -> RowCommit:
    """The same row always gives the same commit, so that its verdict is found again."""
    base, seconds = store.git.text(
        "log", "-1", "--format=%H %ct", f"{instance.base_commit}^{{commit}}"
    ).split()
    try:
        tested, test_paths = _patched(store, store.tree_of(base), instance.test_patch, "test_patch")
        tree, fix_paths = _patched(store, tested, instance.patch, "patch")
    except MissingObjectError:
        raise UnusableRowError(f"the clone lacks files of the base commit {base[:12]}") from None
    who = f"Assay <assay@localhost> {seconds} +0000"
    text = f"tree {tree}\nparent {base}\nauthor {who}\ncommitter {who}\n\n{instance.id}\n"
    commit = (
        store.git.run("hash-object", "-w", "-t", "commit", "--stdin", stdin=text.encode()).decode().strip()
    )
    subject = next(iter(instance.statement.strip().splitlines()), instance.id)[:_LONGEST_SUBJECT]
    paths = tuple(delta.path for delta in store.compare(base, commit))
    return RowCommit(instance, Change(commit, base, int(seconds), subject, paths), test_paths, fix_paths)


def _patched(store: ObjectStore, tree: str, patch: bytes, field: str) -> tuple[str, tuple[str, ...]]:
    try:
        deltas = changes_of(store, [tree], patch) if patch.strip() else []
    except PatchError as error:
        complaint = error.cause.partition(" failed: ")[2].partition("\n")[0]
        raise UnusableRowError(f"its `{field}` does not apply: {complaint}") from None
    if not deltas:
        raise UnusableRowError(f"its `{field}` changes nothing")
    return store.edit(tree, {each.path: each.new for each in deltas}), tuple(each.path for each in deltas)


def _is_repository(folder: Path) -> bool:
    return (folder / ".git").exists() or ((folder / "HEAD").is_file() and (folder / "objects").is_dir())
