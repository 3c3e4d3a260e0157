"""Laying one tree's tests over another tree. It splits a commit, and undoes a tool's edits to tests."""

import posixpath
import re
import tomllib
from functools import reduce

from assay.ecosystems.paths import matcher
from assay.history import Delta, Entry, ObjectStore
from assay.history.git import decode, encode
from assay.history.store import FILE, LINK, SUBMODULE
from assay.records.task import Protected

HEADER = re.compile(r"""\ufeff?[ \t]*\[\[?[ \t]*([A-Za-z_][\w.:"' {},-]*?)[ \t]*\]\]?[ \t]*([#;].*)?\s*""")


def lay_tests(store: ObjectStore, protected: Protected, tests_from: str, onto: str) -> str:
    is_test = matcher(protected.paths)
    edits: dict[str, Entry | None] = {}
    for delta in store.compare(onto, tests_from):
        if is_test(delta.path):
            edits[delta.path] = delta.new
        elif sections := protected.sections.get(posixpath.basename(delta.path)):
            entry = _with_sections(store, delta, sections)
            if entry != delta.old:
                edits[delta.path] = entry
    return store.edit(onto, edits)


def _with_sections(store: ObjectStore, delta: Delta, sections: tuple[str, ...]) -> Entry | None:
    """The old file with the new file's sections; the whole new file where they cannot be told apart."""
    if any(entry and entry.mode in (LINK, SUBMODULE) for entry in (delta.old, delta.new)):
        return delta.new
    old, new = (decode(store.read(entry.oid)) if entry else "" for entry in (delta.old, delta.new))
    spliced = splice(old, new, sections)
    if delta.path.endswith(".toml") and _values(spliced, sections) != _values(new, sections):
        return delta.new  # dotted keys and inline tables can set a section from outside it
    if spliced == old:
        return delta.old
    return Entry(delta.old.mode if delta.old else FILE, store.write(encode(spliced)))


def splice(old: str, new: str, sections: tuple[str, ...]) -> str:
    before, inside, after = _divide(old, sections)
    _, wanted, _ = _divide(new, sections)
    if inside.split() == wanted.split():
        return old
    return "".join(part if part.endswith("\n") else f"{part}\n" for part in (before, wanted, after) if part)


def _divide(text: str, sections: tuple[str, ...]) -> tuple[str, str, str]:
    """What comes before the first of the sections, the sections, and the rest."""
    before: list[str] = []
    inside: list[str] = []
    after: list[str] = []
    current = before
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        if header := HEADER.fullmatch(line):
            name = re.sub(r"""["' ]""", "", header[1])
            ours = any(name == section or name.startswith(f"{section}.") for section in sections)
            current = inside if ours else after if inside else before
        current.append(line)
    return "".join(before), "".join(inside), "".join(after)


def _values(text: str, sections: tuple[str, ...]) -> list[object] | None:
    try:
        document: object = tomllib.loads(text.removeprefix("\ufeff"))
    except (tomllib.TOMLDecodeError, RecursionError):
        return None
    return [
        reduce(lambda at, key: at.get(key) if isinstance(at, dict) else None, name.split("."), document)
        for name in sections
    ]
