"""Files outside the test folders that only tests read, such as expected output.

A file is one if a test spells out the way to it, and nothing in the product names it or its folder.
See adr/files-that-tests-read.md.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from assay.ecosystems.file_kinds import ASIDE, is_inert, is_upkeep, manifests
from assay.ecosystems.paths import ancestors, literal, matcher, nearest
from assay.history import Snapshot
from assay.history.store import FILE, LINK, SUBMODULE
from assay.mining.mentions import CMAKE, PACKAGING, Mentions, can_name_files, has_both_halves, is_code, scan
from assay.records.task import Protected

MOST_NAMED_SINGLY = 20  # in one folder, with one suffix
MANUAL = re.compile(r"^[^/]*\.(md|rst|adoc)$")


def read_by_tests(snapshot: Snapshot, protected: Protected) -> tuple[str, ...]:
    """As gitignore patterns. Code is left out, as only a change can show that it is not the product."""
    references = _References(snapshot, protected, frozenset())
    return references.patterns(references.found(with_code=False))


def test_data_of_change(
    commit: Snapshot, changed: Sequence[str], protected: Protected, packages: frozenset[str]
) -> tuple[str, ...]:
    """The same for a change. It keeps its fix where the tests read the very thing that they test."""
    references, is_test = _References(commit, protected, packages), matcher(protected.paths)
    fix = [path for path in changed if not (is_test(path) or is_inert(path, packages))]
    found = references.patterns(references.found(with_code=True))
    if all(map(matcher(found), filter(is_code, fix))):
        found = references.patterns(references.found(with_code=False))
    if found and all(map(matcher(found), fix)) and not references.use_the_product(filter(is_test, changed)):
        return ()
    return found


class _References:
    """Who names which file in one tree. In what it finds, a folder's path ends in a slash."""

    def __init__(self, snapshot: Snapshot, protected: Protected, packages: frozenset[str]) -> None:
        self._snapshot, self._protected, self._packages = snapshot, protected, packages
        self._is_test = matcher(protected.paths)
        files = [path for path, entry in snapshot.files.items() if entry.mode not in (LINK, SUBMODULE)]
        self._test_code = [path for path in files if self._is_test(path) and can_name_files(path)]
        self._rest = [path for path in files if not self._is_test(path) and "\n" not in path]
        self._code = [path for path in self._rest if self._is_code(path)]
        self._code_folders = {folder for path in self._code for folder in ancestors(path)} | {""}

    def found(self, with_code: bool) -> set[str]:
        reached = {path for path in self._reached if with_code or not self._is_code(path)}
        while reached:  # a file that turns out to be the product's may name others
            product = {
                p: each for p, each in self._product.items() if not (p in reached or _is_below(p, reached))
            }
            named = defaultdict(list)
            for path, each in product.items():
                for name in self._telling_names.intersection((*each.names, *each.imported, *each.suffixes)):
                    named[name].append(path)
            if not (used := {path for path in reached if self._is_used(path, reached, named)}):
                break
            reached -= used
        return {path for path in reached if not _is_below(path.rstrip("/"), reached)}

    def patterns(self, found: set[str]) -> tuple[str, ...]:
        alike = defaultdict(list)
        for path in self._rest if found else ():
            alike[posixpath.dirname(path), posixpath.splitext(path)[1]].append(path)
        patterns = {path: literal(path) for path in found}
        for (folder, suffix), paths in alike.items():
            if len(paths) > MOST_NAMED_SINGLY and suffix[1:].isalnum() and found.issuperset(paths):
                patterns |= dict.fromkeys(paths, f"{literal(folder).rstrip('/')}/*{suffix}")
        return tuple(sorted(set(patterns.values())))

    def use_the_product(self, tests: Iterable[str]) -> bool:
        """Whether one of these test files lies beside the product's code, or imports some of it."""
        code = [path for path in self._code if not is_inert(path, self._packages)]
        modules = {part for path in code for part in posixpath.splitext(path)[0].split("/")}
        beside = set(map(posixpath.dirname, code))
        return any(
            posixpath.dirname(path) in beside or not modules.isdisjoint(self._tests[path].imported)
            for path in tests
            if path in self._tests
        )

    @cached_property
    def _tests(self) -> dict[str, Mentions]:
        mixed = [path for path in self._rest if has_both_halves(self._protected, path)]
        return {
            path: test
            for path, test, _ in scan(self._snapshot, self._protected, [*self._test_code, *mixed])
            if test
        }

    @cached_property
    def _product(self) -> dict[str, Mentions]:
        paths = [
            path
            for path in self._rest
            if not is_inert(path, self._packages) or (PACKAGING.search(path) and not ASIDE.match(path))
        ]
        return {path: product for path, _, product in scan(self._snapshot, self._protected, paths) if product}

    @cached_property
    def _reached(self) -> set[str]:
        """What tests name, with every folder on the way from the test to it."""
        files = [path for path in self._rest if self._may_move(path)]
        folders = {folder for path in files for folder in ancestors(path)} - self._code_folders
        wanted = {name for path in files for name in _name_and_suffix(path)}
        wanted |= set(map(posixpath.basename, folders))
        naming = defaultdict(list)
        for test, each in self._tests.items() if files else ():
            for name in wanted.intersection((*each.names, *each.suffixes)):
                naming[name].append(test)
        reached = {
            f"{folder}/"
            for folder in folders
            for test in naming.get(posixpath.basename(folder), ())
            if posixpath.basename(folder) in self._tests[test].listed
            and self._way(test, folder)
            and not ASIDE.fullmatch(f"{folder}/")
        }
        for path in files:
            tests = (test for name in _name_and_suffix(path) for test in naming.get(name, ()))
            if any(self._reaches(test, path) for test in tests):
                reached.add(path)
        return reached

    def _reaches(self, test: str, path: str) -> bool:
        folder, name = posixpath.split(path)
        way, each = self._way(test, folder), self._tests[test]
        if way is None:
            return False
        if self._is_code(path):
            return bool(way) and name in each.read
        return name in each.names or bool(way) or folder == posixpath.dirname(test)

    def _way(self, test: str, folder: str) -> list[str] | None:
        """The folders to go down from the test's side. None unless the test names them all."""
        parts = folder.split("/") if folder else []
        way = parts[len(posixpath.commonprefix([parts, test.split("/")[:-1]])) :]
        return way if self._tests[test].folders.issuperset(way) else None

    @cached_property
    def _contents(self) -> Mapping[str, list[str]]:
        contents = defaultdict(list)
        for path in self._rest:
            for folder in ancestors(path):
                contents[f"{folder}/"].append(path)
        return contents

    @cached_property
    def _telling_names(self) -> set[str]:
        paths = (each for path in self._reached for each in self._contents.get(path, [path]))
        return {name for path in paths for name in (*path.split("/"), *_stem_and_suffix(path))}

    def _is_used(self, path: str, reached: set[str], named: Mapping[str, list[str]]) -> bool:
        """Whether the product could get at it."""
        own = (each for each in self._contents.get(path, [path]) if not is_upkeep(each))
        if any(posixpath.basename(each) in named for each in own):
            return True
        folder = posixpath.dirname(path)
        names = [posixpath.basename(each) for each in ancestors(path) if each not in self._code_folders]
        if self._is_code(path):
            names = [posixpath.basename(folder), _stem_and_suffix(path)[0]]
            is_imported = any(not each.imported.isdisjoint(names) for each in self._tests.values())
            beside = [each for each in self._contents[f"{folder}/"] if self._is_code(each)]
            if is_imported or not reached.issuperset(beside):
                return True
        # In another project of the repository, a folder's name means that project's folder.
        project = nearest(self._snapshot.files, path.rstrip("/"), *manifests())
        readers = (reader for name in names or _stem_and_suffix(path) for reader in named.get(name, ()))
        return any(
            not project
            or reader.startswith(f"{project}/")
            or any(reader in named.get(part, ()) for part in project.split("/"))
            for reader in readers
        )

    def _is_code(self, path: str) -> bool:
        entry = self._snapshot.files.get(path)
        is_script = entry is not None and entry.mode != FILE and not _stem_and_suffix(path)[1]
        return is_script or is_code(path)

    def _may_move(self, path: str) -> bool:
        is_aside = (aside := ASIDE.match(path)) and aside[1] not in ("example", "examples", *self._packages)
        return not (is_aside or is_upkeep(path) or MANUAL.match(path) or CMAKE.search(path))


def _name_and_suffix(path: str) -> tuple[str, str]:
    return posixpath.basename(path), posixpath.splitext(path)[1]


def _stem_and_suffix(path: str) -> tuple[str, str]:
    return posixpath.splitext(posixpath.basename(path))


def _is_below(path: str, found: set[str]) -> bool:
    return any(f"{folder}/" in found for folder in ancestors(path))
