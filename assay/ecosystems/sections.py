"""Moving sections from one version of a TOML or INI file into another, and no other byte."""

import re
from functools import reduce

from assay.records.bounded import parse_toml

# A splice keeps a file's bytes, so its text here still has any byte-order mark.
HEADER = re.compile(r"""\ufeff?[ \t]*\[\[?[ \t]*([A-Za-z_][\w.:"' {},-]*?)[ \t]*\]\]?[ \t]*([#;].*)?\s*""")


def whole_file(path: str, old: str | None, new: str | None) -> str | None:
    """The splice of a file that goes with the tests whole."""
    return new


def with_sections(path: str, old: str | None, new: str | None, sections: tuple[str, ...]) -> str | None:
    """The old file with the new file's sections; the whole new file where they cannot be told apart."""
    spliced = _splice(old or "", new or "", sections)
    if path.endswith(".toml") and _values(spliced, sections) != _values(new or "", sections):
        return new  # dotted keys and inline tables can set a section from outside it
    return old if spliced == (old or "") else spliced


def _splice(old: str, new: str, sections: tuple[str, ...]) -> str:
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
        document: object = parse_toml(text.removeprefix("\ufeff"))
    except ValueError:
        return None
    return [
        reduce(lambda at, key: at.get(key) if isinstance(at, dict) else None, name.split("."), document)
        for name in sections
    ]
