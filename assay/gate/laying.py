"""Laying one git tree's tests over another. It splits a commit, and undoes a tool's edits to tests."""

from assay.ecosystems import ECOSYSTEMS, Ecosystem
from assay.gate.scoring import LayingRules, last_match, laying_edits
from assay.history import Entry, ObjectStore
from assay.records.task import Protected


def lay_tests(store: ObjectStore, protected: Protected, tests_from: str, onto: str) -> str:
    edits = laying_edits(laying_rules(protected), store.compare(onto, tests_from), store.read, store.write)
    return store.edit(onto, {path: Entry(*file) if file else None for path, file in edits.items()})


def laying_rules(protected: Protected) -> LayingRules:
    splitters = {pattern: ECOSYSTEMS[name] for pattern, name in protected.mixed.items()}
    return LayingRules(
        paths=protected.paths,
        sections=protected.sections,
        mixed={pattern: splitter.splice for pattern, splitter in splitters.items()},
        sources=[pattern for pattern, splitter in splitters.items() if splitter.is_code(pattern)],
    )


def splitter_of(protected: Protected, path: str) -> Ecosystem | None:
    """The ecosystem that tells this file's two halves apart."""
    pattern = last_match(protected.mixed, path)
    return ECOSYSTEMS[protected.mixed[pattern]] if pattern else None


def holds_inline_tests(protected: Protected, path: str) -> bool:
    """Whether it is a source file that may have tests inside it."""
    splitter = splitter_of(protected, path)
    return splitter is not None and splitter.is_code(path)
