"""Files outside the test folders that only tests read, such as expected output.

A file is one if a test spells out the way to it, and nothing in the product names it or its folder.
See adr/files-that-tests-read.md.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from assay.config import EnvironmentSettings
from assay.ecosystems.paths import ASIDE, UPKEEP, ancestors, is_inert, literal, matcher, nearest
from assay.gate import holds_inline_tests, splitter_of
from assay.history import Snapshot
from assay.history.git import decode
from assay.history.store import FILE, LINK, SUBMODULE
from assay.mining.mentions import Mentions, is_code, mentions
from assay.records.task import Protected

LARGEST_READER = 1 << 20
READ_AT_ONCE = 500
MOST_REMEMBERED = 100_000
MOST_NAMED_SINGLY = 20  # in one folder, with one suffix
CMAKE = re.compile(r"(^|/)CMakeLists\.txt$|\.cmake$")
SHELL = re.compile(r"\.(sh|bats)$")
PACKAGING = re.compile(
    r"(^|/)(package\.json|pyproject\.toml|setup\.(py|cfg)|Cargo\.toml|pom\.xml|build\.gradle.*)$"
)
NOT_PACKAGED = re.compile(
    r"""(exclude|ignore|omit|norecurse|test|lint|format)[\w:-]*["']?\s*[=:]\s*(\[[^\]]*\]|.*)""", re.I
)
MANIFESTS = ("pyproject.toml", "setup.py", "package.json", "go.mod", "Cargo.toml", "pom.xml", "build.gradle")
MANUAL = re.compile(r"^[^/]*\.(md|rst|adoc)$")

# Neighbouring commits share most files. By object id and path, and whether the file is a test.
_remembered: dict[tuple[str, str, bool], tuple[Mentions | None, Mentions | None]] = {}


def read_by_tests(snapshot: Snapshot, protected: Protected) -> tuple[str, ...]:
    """As gitignore patterns. Code is left out, as only a change can show that it is not the product."""
    evidence = _Evidence(snapshot, protected, frozenset())
    return evidence.patterns(evidence.found(with_code=False))


def of_change(
    commit: Snapshot, changed: Sequence[str], protected: Protected, packages: frozenset[str]
) -> tuple[str, ...]:
    """The same for a change. It keeps its fix where the tests read the very thing that they test."""
    evidence, is_test = _Evidence(commit, protected, packages), matcher(protected.paths)
    fix = [path for path in changed if not (is_test(path) or is_inert(path, packages))]
    found = evidence.patterns(evidence.found(with_code=True))
    if all(map(matcher(found), filter(is_code, fix))):
        found = evidence.patterns(evidence.found(with_code=False))
    if found and all(map(matcher(found), fix)) and not evidence.use_the_product(filter(is_test, changed)):
        return ()
    return found


def with_test_data(protected: Protected, patterns: Sequence[str], settings: EnvironmentSettings) -> Protected:
    """What the user calls source stays source."""
    denials = [glob for glob in settings.test_globs if patterns and glob.startswith("!")]
    return protected.model_copy(update={"paths": (*protected.paths, *patterns, *denials)})


class _Evidence:
    """In what it finds, a folder's path ends in a slash."""

    def __init__(self, snapshot: Snapshot, protected: Protected, packages: frozenset[str]) -> None:
        self._snapshot, self._protected, self._packages = snapshot, protected, packages
        self._is_test, self._is_mixed = matcher(protected.paths), matcher(tuple(protected.mixed))
        files = [path for path, entry in snapshot.files.items() if entry.mode not in (LINK, SUBMODULE)]
        self._test_code = [path for path in files if self._is_test(path) and _can_read(path)]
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
        mixed = [path for path in self._rest if self._has_both_halves(path)]
        return {path: test for path, test, _ in self._scan([*self._test_code, *mixed]) if test}

    @cached_property
    def _product(self) -> dict[str, Mentions]:
        paths = [
            path
            for path in self._rest
            if not is_inert(path, self._packages) or (PACKAGING.search(path) and not ASIDE.match(path))
        ]
        return {path: product for path, _, product in self._scan(paths) if product}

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
        own = (each for each in self._contents.get(path, [path]) if not UPKEEP.search(each))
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
        project = nearest(self._snapshot.files, path.rstrip("/"), *MANIFESTS)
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
        return not (is_aside or UPKEEP.search(path) or MANUAL.match(path) or CMAKE.search(path))

    def _has_both_halves(self, path: str) -> bool:
        if not (_can_read(path) and self._is_mixed(path)):
            return False
        return bool(CMAKE.search(path)) or holds_inline_tests(self._protected, path)

    def _scan(self, paths: list[str]) -> Iterator[tuple[str, Mentions | None, Mentions | None]]:
        """What the tests in each file name, and what the rest of it does."""
        store = self._snapshot.store
        keys = [(self._snapshot.files[path].oid, path, self._is_test(path)) for path in paths]
        known = {key: found for key in keys if (found := _remembered.get(key))}
        new = [key for key in keys if key not in known]
        sizes = store.sizes([oid for oid, _, _ in new]) if new else []
        new = [key for key, size in zip(new, sizes, strict=True) if size and size <= LARGEST_READER]
        for start in range(0, len(new), READ_AT_ONCE):
            batch = new[start : start + READ_AT_ONCE]
            for key, content in zip(batch, store.read_many([oid for oid, _, _ in batch]), strict=True):
                known[key] = (None, None) if b"\0" in content else self._mentions(key[1], decode(content))
        if len(_remembered) > MOST_REMEMBERED:
            _remembered.clear()
        _remembered.update(known)
        return ((path, *halves) for (_, path, _), halves in known.items())

    def _mentions(self, path: str, text: str) -> tuple[Mentions | None, Mentions | None]:
        unquoted = not is_code(path) or bool(SHELL.search(path))
        if self._is_test(path):
            return mentions(text, unquoted, of_test=True), None
        if self._has_both_halves(path) and (splitter := splitter_of(self._protected, path)):
            tests, rest = splitter.splice(path, None, text), splitter.splice(path, text, None)
            return mentions(tests or "", unquoted, of_test=True), mentions(
                rest or "", unquoted, of_test=False
            )
        return None, mentions(NOT_PACKAGED.sub("", text) if PACKAGING.search(path) else text, unquoted, False)


def _can_read(path: str) -> bool:
    return is_code(path) or bool(CMAKE.search(path))


def _name_and_suffix(path: str) -> tuple[str, str]:
    return posixpath.basename(path), posixpath.splitext(path)[1]


def _stem_and_suffix(path: str) -> tuple[str, str]:
    return posixpath.splitext(posixpath.basename(path))


def _is_below(path: str, found: set[str]) -> bool:
    return any(f"{folder}/" in found for folder in ancestors(path))
