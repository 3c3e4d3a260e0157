"""Whether a top-level folder called `news`, `ci`, `benchmark` or the like is a package of the product."""

import re
from collections.abc import Callable, Iterable

from assay.ecosystems.file_kinds import ASIDE, is_inert, languages
from assay.ecosystems.paths import matcher
from assay.errors import GitError
from assay.history import MissingObjectError, Snapshot
from assay.history.git import decode
from assay.mining.mentions import is_code
from assay.records.task import Protected

ILLUSTRATIONS = re.compile(r"docs?|examples?")  # tests often run these, which does not make them the product
OWN_TESTS = re.compile(r"/(tests?/|tests\.py$)")
# POSIX expressions for an import of NAME: by module, by path, and on a line of its own in a Go block.
IMPORTS = (
    r"^[[:space:]]*(from|import|use|extern crate) +NAME(\.|::|;|,| +import | +as |[[:space:]]*$)",
    r"""(require|import|from|include)[ (]*["'<]([^"']*/)?NAME[/"']""",
    r'^[[:space:]]*(import +)?([[:alnum:]_]+ +)?"[^"]*/NAME(/[^"]*)?"[[:space:]]*$',
)


def doubtful_folders(paths: Iterable[str]) -> set[str]:
    """The folders whose names alone make some of these paths inert."""
    found = ((aside[1], path) for path in paths if (aside := ASIDE.match(path)))
    return {folder for folder, path in found if not is_inert(path, frozenset({folder}))}


def packages_among(
    snapshot: Snapshot, paths: Iterable[str], is_test: Callable[[str], bool]
) -> frozenset[str]:
    folders = doubtful_folders(path for path in paths if not is_test(path))
    return frozenset(folder for folder in folders if is_package(snapshot, is_test, folder))


def is_package(snapshot: Snapshot, is_test: Callable[[str], bool], folder: str) -> bool:
    """It holds code that the product imports, or that has tests."""
    try:
        inside = [path for path in snapshot.files if path.startswith(f"{folder}/")]
    except MissingObjectError:
        return False  # a partial clone lacks the tree
    if not any(is_code(path) and not is_test(path) for path in inside):
        return False
    may_be_tested = not ILLUSTRATIONS.fullmatch(folder)
    if may_be_tested and any(is_code(path) and (is_test(path) or OWN_TESTS.search(path)) for path in inside):
        return True
    users = (path for path in _importers(snapshot, folder) if not is_inert(path))
    return any(may_be_tested or not is_test(path) for path in users)


def with_package_tests(tip: Snapshot, protected: Protected) -> Protected:
    """The usual patterns deny that `benchmark/` holds tests, but a package of that name may."""

    def denies_a_package(pattern: str) -> bool:
        aside = ASIDE.fullmatch(pattern.removeprefix("!/")) if pattern.startswith("!/") else None
        return aside is not None and is_package(tip, matcher(protected.paths), aside[1])

    return protected.model_copy(
        update={"paths": tuple(p for p in protected.paths if not denies_a_package(p))}
    )


def _importers(snapshot: Snapshot, folder: str) -> list[str]:
    patterns = (word for each in IMPORTS for word in ("-e", each.replace("NAME", re.escape(folder))))
    search = ("grep", "-l", "-z", "-E", *patterns, snapshot.tree, "--", *(f"*{end}" for end in languages()))
    try:
        found = snapshot.store.git.run(*search, variables={"GIT_LITERAL_PATHSPECS": "0"})
    except GitError as error:
        if isinstance(error, MissingObjectError) or error.cause.endswith(
            "exit 1"
        ):  # git's way of saying none
            return []
        raise
    return [line.partition(":")[2] for line in decode(found).split("\0")[:-1]]
