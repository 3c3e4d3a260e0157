"""Applying a reply. Edits that work are kept even when others do not, which favours the baseline."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from assay.tools.naive.reply import Broken, Edit, read_edits
from assay.tools.protocol import is_inside_tree


@dataclass
class Applied:
    files: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def apply_reply(reply: str, texts: Mapping[str, str]) -> Applied:
    applied = Applied()
    for edit in list(read_edits(reply, texts)) or [Broken("The reply holds no edit.")]:
        if isinstance(edit, Broken):
            applied.problems.append(edit.problem)
            continue
        result = _apply(edit, applied.files.get(edit.path, texts.get(edit.path, "")))
        if isinstance(result, Broken):
            applied.problems.append(result.problem)
        else:
            applied.files[edit.path] = result
    return applied


def _apply(edit: Edit, text: str) -> str | Broken:
    if not is_inside_tree(edit.path):
        return Broken(f"{edit.path} is outside the repository.")
    newline = "\r\n" if "\r\n" in text else "\n"
    if not edit.search:
        kept = "" if edit.search is None else text  # an empty search adds to the end
        return kept + "".join(line + newline for line in edit.replacement)
    lines, length = text.split(newline), len(edit.search)
    windows = [lines[start : start + length] for start in range(len(lines) - length + 1)]
    places = {start: "" for start, window in enumerate(windows) if window == edit.search} or {
        start: indent
        for start, window in enumerate(windows)
        if (indent := _missing_indent(window, edit.search)) is not None
    }
    if len(places) != 1:
        return Broken(f"A search block matches {len(places)} places in {edit.path}.")
    [(start, indent)] = places.items()
    lines[start : start + length] = [indent + line if line else line for line in edit.replacement]
    return newline.join(lines)


def _missing_indent(window: list[str], search: list[str]) -> str | None:
    """Models often drop trailing spaces, or the indentation that all the lines share."""
    indents = set()
    for actual, quoted in zip(map(str.rstrip, window), map(str.rstrip, search), strict=True):
        indent = actual.removesuffix(quoted)
        if actual.strip() != quoted.strip() or not actual.endswith(quoted):
            return None
        if actual:
            indents.add(indent)
    return indents.pop() if len(indents) == 1 else None
