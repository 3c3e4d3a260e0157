"""Files of the fix that a program writes. Scoring runs no generator, so mending their source fails."""

import posixpath
import re
from collections.abc import Iterator

from assay.audit.change import Change, Edit
from assay.audit.findings import Finding, Flag, quoted
from assay.ecosystems.file_kinds import PROSE
from assay.ecosystems.paths import ancestors, matcher

HEADER_LINES = 20  # a licence may come first
_MARKED = re.compile(
    r"""(?imx)^[ \t]*(\#|//|/?\*|<!--|--|;|\"\"\")
    ( \W*((this[ ])?(file|code)[ ]((is|was|has[ ]been)[ ])?)?(auto-?|automatically[ ])?generated\b
    | .*?(@generated|\bdo[ ]not[ ](edit|modify)([ ]this[ ]file|[ ]by[ ]hand|[ ]manually|\W*$)) ).*"""
)
# What comes before a path that is written to: in a shell, or among a tool's options or settings.
_OUTPUT = (
    r"(?:(?<![-=])>\s*|(?<![\[!])(?<!test)\s-[od]\s+"
    r"""|(?i:\bout(?:put)?[-_]?(?:dir|file)?|\bdest)["']?\s*[=: ]\s*)"""
)
# The same in code, around a file's name.
_WRITES = (
    r"(?:\b[wW]riteFile\w*|\bcreateWriteStream|\bos\.Create|\bFile::create|\bfs::write)\([^,]*(?:\([^)]*)?{0}"
    r"""|{0}(?:["']\)?\s*,\s*["']w|["']\)+\.write)"""
)
_ATTRIBUTE = "linguist-generated"


def generated_files(change: Change) -> Iterator[Finding]:
    lines = []
    if change.parent and len(change.fix) > 1:
        names = {posixpath.basename(edit.path) for edit in change.fix}
        found = change.parent.lines_with([*names, _ATTRIBUTE, "outDir", "out-dir", "outdir", " -d "])
        lines = [each for each in found if not (PROSE.search(each[0]) or change.parent.is_test(each[0]))]
    written = {edit.path: line for edit in change.fix for path, line in lines if _writes(path, line, edit)}
    # With no source beside it, it was edited by hand, whatever wrote it first.
    has_source = any(edit.path not in written for edit in change.fix)
    for edit in change.fix:
        if sign := _header(edit) or (has_source and written.get(edit.path)):
            evidence = f"The fix includes a file that a program writes: {quoted(sign)}."
            yield Finding(Flag.GENERATED_FILE, evidence, edit.path, subject=edit.path, told=edit.path)


def _header(edit: Edit) -> str | None:
    head = "\n".join(edit.after.text.split("\n", HEADER_LINES)[:HEADER_LINES])[:4000]
    found = _MARKED.search(head) if edit.after.first_line == 1 else None
    return found[0] if found else None


def _writes(script: str, line: str, edit: Edit) -> bool:
    """Whether a line of the parent's says that the edited file, or its folder, is written."""
    home, line = posixpath.dirname(script), line[:1000]
    path = posixpath.relpath(edit.path, home or ".")
    if _ATTRIBUTE in line:
        is_set = re.search(rf"\s{_ATTRIBUTE}(=true)?(\s|$)", line)
        return bool(is_set and script.endswith(".gitattributes") and matcher((line.split()[0],))(path))
    places = "|".join(map(re.escape, filter(None, (path, edit.path, *ancestors(path)))))
    name = rf"(?<![\w.-]){re.escape(posixpath.basename(path))}"
    as_output = rf"""{_OUTPUT}\\?["']?(\./)?({places})/?(?![\w./-])|^{re.escape(path)}\s*:(?!=)"""
    return script != edit.path and bool(re.search(f"{as_output}|{_WRITES.format(name)}", line))
