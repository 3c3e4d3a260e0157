"""Choosing the tests to run for a change, in every language.

Source code is read as text here. That only steers and explains, and no grade rests on it.
"""

import functools
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass

from assay.ecosystems.base import ChangeView, Failure, SelectedTests
from assay.ecosystems.paths import ancestors, relative
from assay.history import Snapshot
from assay.records.verdict import Reason

CONTROL_FILES = 3


def changed_or_using(change: ChangeView, files: Collection[str]) -> set[str]:
    """The test files that changed, and those that use a helper or a data file that did."""
    changed = {path for path in change.test_paths if path in files}
    others = [path for path in change.test_paths if path not in changed]
    return changed | users(change.commit, files, others, surely=not changed)


@dataclass(frozen=True, kw_only=True)
class SelectionRules:
    """What differs between languages. A project is a folder, and paths start at the repository's root."""

    # Of a tree: the files that a runner could be given.
    test_files: Callable[[ChangeView, Snapshot], Collection[str]]
    # Given the commit's test files: those that the change bears on, in any project.
    affected: Callable[[ChangeView, Collection[str]], Iterable[str]] = changed_or_using
    # Changed files that may be tests or only their data. They are run if the others give no task.
    reserve: Callable[[ChangeView], Iterable[str]] = lambda change: ()
    # The project of a path, by its folder.
    owner: Callable[[ChangeView, str], str | None] = lambda change, path: ""
    without_project: str = ""  # what is not supported, where the tests have no owner
    prefers_fixed_project: bool = False  # to the one with most affected files
    # Whether a project's command can run a file of a tree. It is asked last, so it may read the file.
    can_run: Callable[[ChangeView, str, Snapshot, str], bool] = lambda change, project, tree, path: True
    # It gets the selected files as "$@". A function is given the project, and them from there.
    command: str | Callable[[ChangeView, str, tuple[str, ...]], str]
    report_format: str
    # Given the project and its selected files: the tests that the change wrote or altered, by any key.
    edited: Callable[[ChangeView, str, list[str]], Iterable[Hashable]] = lambda change, project, files: ()
    keys_of: Callable[[str], Iterable[Hashable]] = lambda test: (test,)  # those that a test's id may have
    # A skip that depends on nothing, with its reason as the group. Any other skip is the environment's doing.
    deliberate_skip: re.Pattern[str] | None = None

    # Each of these replaces one step of `select`, for a build tool that does not go by files.
    # Given the affected files, and whether all tests are wanted. None leaves it to the owners.
    project: Callable[[ChangeView, list[str], bool], str | Failure | None] = lambda change, files, every: None
    all_tests: Callable[[ChangeView, str, list[str]], list[str]] | None = None  # given project and affected
    parent_tests: Callable[[ChangeView, str], Iterable[str]] | None = None  # to choose a control from

    def select(self, change: ChangeView, everything: bool) -> SelectedTests | Failure:
        """The affected tests of one project, or all of its tests. A failure is an unknown build."""
        owner = _once_a_folder(functools.partial(self.owner, change))
        files = self.test_files(change, change.commit)
        affected = sorted(set(self.affected(change, files)))
        reserve = sorted(self.reserve(change))
        chosen = self.project(change, affected, everything)
        project = self._main_project(change, affected or reserve, owner) if chosen is None else chosen
        if isinstance(project, Failure):
            return project

        def runnable(tree: Snapshot, paths: Iterable[str]) -> list[str]:
            return [p for p in paths if owner(p) == project and self.can_run(change, project, tree, p)]

        if everything and self.all_tests:
            selection = self.all_tests(change, project, affected)
        else:
            selection = runnable(change.commit, files if everything else affected)

        reserve = runnable(change.commit, reserve)
        if not selection:
            selection, reserve = reserve, []

        control = [path for path in selection if path in change.parent.files]
        if selection and not control:  # all are new, so their nearest neighbours stand in
            older = (
                self.parent_tests(change, project)
                if self.parent_tests
                else runnable(change.parent, self.test_files(change, change.parent))
            )
            control = sorted(older, key=lambda path: -len(posixpath.commonpath([path, selection[0]])))
            del control[CONTROL_FILES:]

        arguments = relative(selection, project)
        edited = set(self.edited(change, project, [*selection, *reserve]))
        return SelectedTests(
            project,
            arguments,
            relative(control, project),
            self.command if isinstance(self.command, str) else self.command(change, project, arguments),
            self.report_format,
            lambda test: not edited.isdisjoint(self.keys_of(test)),
            relative(reserve, project),
            ()
            if everything
            else relative([path for path in selection if path in change.test_paths], project),
        )

    def _main_project(
        self, change: ChangeView, affected: list[str], owner: Callable[[str], str | None]
    ) -> str | Failure:
        counts = Counter(map(owner, affected))
        if self.prefers_fixed_project:
            fixed = set(map(owner, change.source_paths))
            main = max(counts, key=lambda each: (each is not None, each in fixed, counts[each]), default="")
        else:
            main = max(counts, key=counts.__getitem__, default="")
        return Failure(Reason.UNSUPPORTED_LANGUAGE, self.without_project) if main is None else main


def _once_a_folder(owner: Callable[[str], str | None]) -> Callable[[str], str | None]:
    known: dict[str, str | None] = {}

    def remembered(path: str) -> str | None:
        if (folder := posixpath.dirname(path)) not in known:
            known[folder] = owner(path)
        return known[folder]

    return remembered


def users(
    snapshot: Snapshot, test_files: Iterable[str], helpers: Iterable[str], surely: bool = True
) -> set[str]:
    """The test files near a helper or a data file that name it. Where none does: `surely`, all of those
    near it; otherwise those that name its folder."""
    test_files, helpers = list(test_files), list(helpers)
    oids = [snapshot.files[path].oid for path in test_files] if helpers else []
    texts = {
        path: f"{path} {content.decode(errors='replace')}"
        for path, content in zip(test_files, snapshot.store.read_many(oids), strict=False)
    }

    @functools.cache
    def naming(name: str) -> set[str]:
        word = re.compile(rf"\b{re.escape(name)}\b")
        return {path for path, text in texts.items() if word.search(text)}

    @functools.cache
    def under(folder: str) -> set[str]:
        return {path for path in test_files if path.startswith(f"{folder}/" if folder else "")}

    chosen: set[str] = set()
    for helper in helpers:
        folders = list(ancestors(helper))
        home = next(filter(under, folders), "")
        names = [posixpath.basename(helper).partition(".")[0]]
        names += [posixpath.basename(folder) for folder in folders if not surely and len(folder) > len(home)]
        found = (naming(name) & under(home) for name in names if name)
        chosen |= next(filter(None, found), under(home) if surely else set())
    return chosen


def _blocks(source: str, start: re.Pattern[str]) -> dict[tuple[str, str], None]:
    """Names and texts, without spaces. A block runs from one match to the next; group 1 is its name."""
    found = list(start.finditer(source))
    ends = [*(match.start() for match in found[1:]), len(source)]
    return {
        (match[1] or "", "".join(source[match.start() : end].split())): None
        for match, end in zip(found, ends, strict=False)
    }


def edited_blocks(change: ChangeView, path: str, start: re.Pattern[str]) -> set[str]:
    """The names of the blocks that the change wrote or altered."""
    old = _blocks(change.parent.text(path), start)
    return {name for name, text in _blocks(change.commit.text(path), start) if (name, text) not in old}
