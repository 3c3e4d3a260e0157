"""What is audited: a statement, a test half and a fix, from a suite's trees or from a row's two patches."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchSet

from assay.audit.code import Code, holds, words
from assay.audit.parent import Parent
from assay.ecosystems import ECOSYSTEMS
from assay.ecosystems.file_kinds import PROSE, is_data, is_upkeep
from assay.ecosystems.paths import matcher
from assay.errors import InputError
from assay.history import Delta, Entry, ObjectStore
from assay.history.git import decode
from assay.history.store import EXECUTABLE, FILE
from assay.records.task import Task
from assay.suite.rows import Row
from assay.syntax import Grammar, grammar_for

LARGEST_PARSED = 1 << 20  # bytes; a larger file is generated or is data, and is read as text
_BEFORE_OPENING = re.compile(r"(\):|[=(,\[])\s*[a-zA-Z]{0,2}\Z")  # a function's head, or the start of a value
_CODE_LINE = re.compile(r"^\s*(?!>>>)(#|return\b|\S.*( = |\w\(|\):$))")


@dataclass(frozen=True)
class Edit:
    """A whole file before and after, or one hunk of it."""

    path: str
    before: Code
    after: Code
    is_new: bool


@dataclass(frozen=True, kw_only=True)
class Change:
    statement: str
    tests: list[Edit]
    fix: list[Edit]  # without documentation and upkeep
    targets: tuple[str, ...]
    kept: tuple[str, ...] = ()  # the other graded tests
    excluded: tuple[str, ...] = ()
    parent: Parent | None = None  # None where only the hunks are known

    @property
    def is_whole(self) -> bool:
        return self.parent is not None

    @cached_property
    def statement_words(self) -> set[str]:
        return set(words(self.statement))

    @cached_property
    def old_text(self) -> str:
        """Of the edited files. One that holds code and tests already has the new tests before its fix."""
        added = {(edit.path, text) for edit in self.tests for text, _ in edit.after.changed_lines}
        lines = [f"{edit.before.heading}\n{edit.before.text}" for edit in self.tests]
        for edit in self.fix:
            own = (line for line in edit.before.text.split("\n") if (edit.path, line.strip()) not in added)
            lines += [edit.before.heading, *own]
        return "\n".join(lines)

    @cached_property
    def old_strings(self) -> str:
        """Of the fixed files. A hunk may cut a string short, so all of its text counts."""
        before = [edit.before for edit in self.fix]
        joined = [text for code in before for text, _ in code.strings]
        literals = (text for code in before for text in code.literals)
        return "\n".join([*joined, *(literals if self.is_whole else [self.old_text])])

    @cached_property
    def old_literals(self) -> str:
        """Of all the edited files."""
        return "\n".join([self.old_strings, *(text for edit in self.tests for text in edit.before.literals)])

    @cached_property
    def old_words(self) -> set[str]:
        return set(words(self.old_text))

    def new_among(self, texts: Iterable[str]) -> set[str]:
        """Those names and phrases that the parent is not known to hold."""
        unseen = set(texts) - self.old_words
        unseen -= {text for text in unseen if not text.isidentifier() and holds(self.old_text, text)}
        return unseen - self.parent.holding(unseen) if self.parent else unseen

    def neighbours(self, path: str) -> Iterator[Code]:
        """The other test files of its folder."""
        for other, content in self.parent.tests_beside(path) if self.parent else ():
            yield Code(_grammar(other, len(content)), content, frozenset(), True)

    @cached_property
    def ids_from_fix(self) -> dict[str, tuple[str, str]]:
        """The ids that hold a word that is the fix's own choice, each with the word and its file.

        A runner names a case after its value, which may come from a list that the fix defines.
        """
        if not self.parent:
            return {}
        written = " ".join(f"{edit.path} {edit.after.text}" for edit in self.tests)
        given = set(words(written)) | self.statement_words | self.old_words
        ids = (*self.targets, *self.excluded)
        unseen = {test: set(words(test.split("::", 1)[-1])) - given for test in ids}
        if not any(unseen.values()):
            return {}
        chosen = {  # Go writes a space as an underscore
            word: edit.path
            for edit in self.fix
            for text, _ in (*edit.after.names, *edit.after.strings)
            for word in (*words(text), text.replace(" ", "_"))
            if word.isidentifier() and word.replace("_", " ") not in written
        }
        own = chosen.keys() & set().union(*unseen.values())
        own -= self.parent.holding(own, in_tests=True)
        found = {test: min(names & own) for test, names in unseen.items() if names & own}
        return {test: (word, chosen[word]) for test, word in found.items()}

    @cached_property
    def words_in_targets(self) -> dict[str, str]:
        """The fix's own words that are still demanded through an id, each with its file."""
        return dict(self.ids_from_fix[test] for test in self.targets if test in self.ids_from_fix)


def change_of_task(store: ObjectStore, task: Task, statement: str) -> Change:
    fix = [delta for delta in store.compare(task.test_tree, task.solution_tree) if _is_product(delta.path)]
    tests = store.compare(task.base_tree, task.test_tree)
    return Change(
        statement=statement,
        tests=list(_file_edits(store, task.base_tree, task.test_tree, tests)),
        fix=list(map(_as_fix, _file_edits(store, task.test_tree, task.solution_tree, fix))),
        targets=task.fail_to_pass,
        kept=task.pass_to_pass,
        excluded=task.excluded,
        parent=Parent(store, task.base_tree, matcher(task.protected.paths)),
    )


def change_of_row(row: Row) -> Change:
    return Change(
        statement=row.text("problem_statement"),
        tests=list(_hunk_edits(row, "test_patch")),
        fix=[edit for edit in _hunk_edits(row, "patch") if _is_product(edit.path)],
        targets=row.test_ids("FAIL_TO_PASS"),
    )


def _as_fix(edit: Edit) -> Edit:
    return replace(edit, before=replace(edit.before, is_fix=True), after=replace(edit.after, is_fix=True))


def _is_product(path: str) -> bool:
    return not (PROSE.search(path) or is_upkeep(path) or re.match(r"(docs?|examples|releasenotes)/", path))


def _grammar(path: str, size: int) -> Grammar | None:
    grammars = (grammar for each in ECOSYSTEMS.values() for grammar in each.grammars)
    return grammar_for(path, grammars) if size <= LARGEST_PARSED else None


def _file_edits(store: ObjectStore, old: str, new: str, deltas: list[Delta]) -> Iterator[Edit]:
    if not deltas:
        return
    patch = store.git.run("diff-tree", "-r", "-p", "-U0", "-w", "--full-index", "--no-renames", old, new)
    # By the blobs' ids, since unidiff cannot tell where a path that holds " b/" ends.
    hunks = {
        tuple(oid if oid.strip("0") else "" for oid in index.groups()): file
        for file in PatchSet(decode(patch))
        if (index := re.search(r"^index (\w+)\.\.(\w+)", str(file.patch_info), re.M))
    }
    for delta in deltas:
        oids = (_blob(delta.old), _blob(delta.new))
        if lines := [line for hunk in hunks.get(oids, ()) for line in hunk]:
            before, after = (store.read(oid) if oid else b"" for oid in oids)
            grammar = _grammar(delta.path, max(len(before), len(after)))
            removed = frozenset(line.source_line_no or 0 for line in lines if line.is_removed)
            added = frozenset(line.target_line_no or 0 for line in lines if line.is_added)
            is_code = not is_data(delta.path) and max(len(before), len(after)) <= LARGEST_PARSED
            sides = Code(grammar, before, removed, is_code), Code(grammar, after, added, is_code)
            yield Edit(delta.path, *sides, not delta.old)


def _blob(entry: Entry | None) -> str:
    return entry.oid if entry and entry.mode in (FILE, EXECUTABLE) else ""


def _hunk_edits(row: Row, field: str) -> Iterator[Edit]:
    text = row.text(field).replace("\r\n", "\n")
    try:
        files = PatchSet(text)
    except UnidiffParseError as error:
        raise InputError(f"{row.place}: `{field}` is not a unified diff: {str(error).strip()}") from None
    if text.strip() and not files:
        raise InputError(f"{row.place}: `{field}` is not a unified diff: it names no file.")
    for file in files:
        for hunk in file:
            before, after = (_side(file.path, hunk, is_after) for is_after in (False, True))
            yield Edit(file.path, before, after, file.is_added_file)


def _side(path: str, hunk: Hunk, is_after: bool) -> Code:
    lines = list(hunk.target_lines() if is_after else hunk.source_lines())
    first = hunk.target_start if is_after else hunk.source_start
    changed = frozenset(number for number, line in enumerate(lines, first) if not line.is_context)
    text = "".join(line.value for line in lines)
    grammar = _grammar(path, len(text))
    content = (_closed(text, *grammar.block_text) if grammar else text).encode(errors="replace")
    return Code(grammar, content, changed, not is_data(path), first, hunk.section_header)


def _closed(text: str, opening: str, closing: str) -> str:
    """A hunk may start or end inside a block of text. Unless that is closed, code and text change places."""
    parts = text.split(closing)
    if opening != closing:
        starts_inside = len(parts) > 1 and opening not in parts[0]
    elif len(parts) == 1 or _BEFORE_OPENING.search(parts[0]):
        starts_inside = False
    else:  # one mark does both, so the side of it that reads more like code is the code
        starts_inside = sum(map(_code_likeness, parts[1::2])) > sum(map(_code_likeness, parts[::2]))
    text = f"{opening}{text}" if starts_inside else text
    is_open = text.count(opening) % 2 if opening == closing else text.rfind(opening) > text.rfind(closing)
    return f"{text}{closing}" if is_open else text


def _code_likeness(text: str) -> int:
    return sum(1 if _CODE_LINE.search(line) else -1 for line in text.split("\n") if re.search(r"\w", line))
