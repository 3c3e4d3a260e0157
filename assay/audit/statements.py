"""Statements from which nobody could work, statements that give the work away, and fixes that are no work."""

import re
from collections.abc import Iterable, Iterator

from assay.audit.change import Change
from assay.audit.code import words
from assay.audit.findings import Finding, Flag, quoted

FUNCTION_WORDS = frozenset(
    """a an the this that these those it its of in on at to for from by with as and or but if when is are was
    were be been has have had do does did not no can could should must will would may we i you so than then
    into some any all also more""".split()  # noqa: SIM905 - a list would take a line for each word
)
# They say that something changed, and not what.
_EMPTY_WORDS = frozenset(
    """add address adjust again better bug bugfix case change chore code comment correct correctly edge
    error feat feature feedback few fix handle handling hotfix implement improve improvement issue make
    minor misc new patch pr problem properly regression review small stuff support test thing tweak typo
    up update use various wip work wrong""".split()  # noqa: SIM905
)
FEWEST_TOPIC_WORDS = 3  # one says where, and it takes two more to say what should happen
SHORTEST_QUOTED_LINE = 24
LARGEST_QUOTED_FIX = 4  # lines of the fix for each that is quoted; any more, and most of the work is left
_PARTS = re.compile(r"[\u2e80-\ud7ff]{1,2}|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z\u2e80-\ud7ff]+")
_VERSION = re.compile(r"\bv?\d+(\.\d+)+([-.+]?[a-zA-Z]+[\d.]*)?|\d+")
_REVERT = re.compile(r"\A\W*revert(s|ed|ing)?\b.*|^This reverts commit\b.*", re.I | re.M)
_REFACTOR = re.compile(
    r"\W*(\w+(\(.*?\))?: *)?(refactor|redesign|restructur|reorgani[sz]|clean(ed|ing)?[ -]?up|tidy|reformat)"
    r"|\W*(style|ci|lint|docs?|typing)(\(.*?\))?:|.*\bno (functional|behaviou?r(al)?) changes?\b",
    re.I,
)
_OPERATION = re.compile(r"[=!<>]=|&&|\|\||\s([-+*/%<>=]|and|or|is|in)\s")
_POINTER = re.compile(r"(?i)\b(another commit|a pull request|a web page)\b")  # in place of a hash or a link


def topic_words(text: str) -> set[str]:
    """Its words that say something, those within names too, without their endings."""
    parts = (part.lower() for part in _PARTS.findall(_POINTER.sub("", text)))
    stems = {
        _stem(part) for part in parts if part not in FUNCTION_WORDS and (len(part) > 1 or not part.isascii())
    }
    return stems - _EMPTY_STEMS


def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(ing|e?s|ed|e)$", "", word)


_EMPTY_STEMS = frozenset(map(_stem, _EMPTY_WORDS))


def thin_statement(change: Change, told: Iterable[str]) -> Iterator[Finding]:
    """`told` are the names and strings that a prompt adds, which may say what the statement does not."""
    said = topic_words(change.statement)
    if len(said) < FEWEST_TOPIC_WORDS:
        evidence = f"The statement does not say what should happen: {quoted(change.statement)}."
        is_mended = bool(said) and len(said | topic_words(" ".join(told))) >= FEWEST_TOPIC_WORDS
        yield Finding(Flag.THIN_STATEMENT, evidence, unfair=True, leaves_out=not is_mended)


def revert(change: Change) -> Iterator[Finding]:
    # Further down, it is only one step of a squashed branch.
    found = _REVERT.search("\n".join([line for line in change.statement.split("\n") if line.strip()][:2]))
    # An issue may quote a commit's message, or ask for a revert in its title and then say what it wants.
    if found and (change.is_whole or len(words(_REVERT.sub("", change.statement))) < len(words(found[0]))):
        evidence = f"It undoes a change that a tool cannot see: {quoted(found[0])}."
        yield Finding(Flag.REVERT, evidence, unfair=True, leaves_out=True)


def version_bump(change: Change) -> Iterator[Finding]:
    """The fix's code differs only in numbers, on lines that are about a version."""
    code = [edit for edit in change.fix if edit.after.grammar] or change.fix
    old = [text for edit in code for text, _ in edit.before.changed_lines]
    new = [(edit.path, *line) for edit in code for line in edit.after.changed_lines]
    same = [_VERSION.sub("0", text) for text in old] == [_VERSION.sub("0", text) for _, text, _ in new]
    if new and same and all(re.search(r"(?i)version|release", f"{path} {text}") for path, text, _ in new):
        path, text, line = new[0]
        is_given = all(found[0] in change.statement for found in _VERSION.finditer(text))
        evidence = f"The fix only changes a version: {quoted(text)}."
        yield Finding(Flag.VERSION_BUMP, evidence, path, line, unfair=not is_given, leaves_out=True)


def refactor(change: Change, behaviour: Iterator[str]) -> Iterator[Finding]:
    """`behaviour` are the tests that want more than other names. A body may go on to say what they want."""
    subject, _, body = change.statement.strip().partition("\n")
    if _REFACTOR.match(subject) and (first := next(behaviour, None)):
        evidence = f"{quoted(subject)} promises the same behaviour, but {quoted(first)} demands another."
        is_silent = len(topic_words(body) - topic_words(subject)) < FEWEST_TOPIC_WORDS
        yield Finding(Flag.REFACTOR, evidence, unfair=is_silent, leaves_out=is_silent)


def fix_within_signatures(change: Change, told: list[str]) -> Iterator[Finding]:
    """A fix that only changes a declaration is given whole by the prompt that names it."""
    signatures, lines = _squeezed(" ".join(told)), []
    for edit in change.fix:
        with_code = {line for _, line in edit.after.names} if edit.after.grammar else edit.after.changed
        lines += [(edit.path, *each) for each in edit.after.changed_lines if each.line in with_code]
    if change.is_whole and lines and all(_squeezed(text).rstrip(";") in signatures for _, text, _ in lines):
        path, text, line = lines[0]
        evidence = f"The tests need {quoted(text)}, and that is all of the fix."
        yield Finding(Flag.QUOTES_FIX, evidence, path, line, leaves_out=True)


def quoted_fix(change: Change) -> Iterator[Finding]:
    """Code that only the fix has. An example that the tests use too, or a signature, is a specification."""
    statement = _squeezed(change.statement)
    elsewhere = _squeezed(" ".join([change.old_text, *(edit.after.text for edit in change.tests)]))
    spans = re.findall(r"""`([^`\n]+)`|(?<!\w)'([^'\n]+)'|"([^"\n]+)\"""", change.statement)
    snippets = {_squeezed(text) for found in spans if _OPERATION.search(text := "".join(found))}
    snippets = {each for each in snippets if re.search(r"[^\w.]", each) and each not in elsewhere}
    written, given = 0, []
    for edit in change.fix:
        code = edit.after
        signatures = {each.line for each in code.declarations if "variable" not in each.kinds}
        statements = {line for _, line in code.names} - signatures
        for text, line in (each for each in code.changed_lines if each.line in statements):
            written, flat = written + 1, _squeezed(text)
            is_copied = len(text) >= SHORTEST_QUOTED_LINE and re.search(r"[=(\[]", text) and flat in statement
            if (is_copied and flat not in elsewhere) or any(each in flat for each in snippets):
                given.append((text, edit.path, line))
    if given and written <= LARGEST_QUOTED_FIX * len(given):
        text, path, line = given[0]
        evidence = f"The statement dictates the fix's {quoted(text)}."
        yield Finding(Flag.QUOTES_FIX, evidence, path, line, leaves_out=True)


def _squeezed(text: str) -> str:
    return "".join(text.split())
