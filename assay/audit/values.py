"""The strings, numbers and error types that the tests expect and the fix chose."""

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise

from assay.audit.change import Change
from assay.audit.code import Code, Occurrence, holds, words
from assay.audit.findings import LONGEST_TOLD, Finding, Flag, quoted
from assay.audit.statements import FUNCTION_WORDS, topic_words
from assay.audit.tests import TestHalf, Use, by_text
from assay.syntax import Span

_PLACEHOLDER = re.compile(r"%(\(\w+\))?[-+#0-9.]*[a-zA-Z]|\$?\{[^{}]*\}")
# The same, but for braces that follow a word or a command, as in TeX.
_FILLED = re.compile(r"%(\(\w+\))?[-+#0-9.]*[a-zA-Z]|(?<![a-zA-Z])\$?\{[^{}]*\}")
SHORTEST_FORMAT = 3  # characters that are not filled in; fewer are a separator, which any fix would use
_ESCAPE = re.compile(r"\\[ntrsdwbAZ]")
# No word of a language is written so: `snake_case`, `camelCase`, `--flag`, `E042`.
_COINED = re.compile(r"--?[A-Za-z][\w-]*|(?=.*(_|[a-z][A-Z]|[A-Z]\d\d))(?!__)[A-Za-z_][\w.-]*")
_SKIP = re.compile(r"\bskip(if|If|Unless)\(|\bt\.Skipf?\(|^reason=|\b(sys|process)\.platform\b|\bGOOS\b")
_SOUGHT = re.compile(
    r"""\bassert(?: |In\()["']([^"']+)["'](?: in |, )"""
    r"""|(?:match=|Regexp?\(\w+, |[cC]ontain\w*\((?:[\w.()]+, )*|includes?\(|to(?:Throw|Match)\w*\()"""
    r"""r?["'/]([^"'/]+)["'/]"""
)
SHORTEST_FRAGMENT = 4  # bytes
_USUAL_NUMBERS = ("0", "1", "2", "0.0", "1.0")


def exact_strings(tests: TestHalf) -> Iterator[Finding]:
    change = tests.change
    chosen = dict.fromkeys(text for edit in change.fix for text, _ in edit.after.strings)
    expected = by_text(tests.uses(lambda code: _demanded(code) if code.is_code else code.changed_lines))
    sentences = [text for text in chosen if len(text.split()) > 1]
    yield from _phrases(change, sentences, list(expected.values()))
    yield from _fragments(tests, list(chosen))
    yield from _formats(tests, list(chosen))
    yield from _single_words(tests, expected)


def _demanded(code: Code) -> list[Occurrence]:
    """Its strings, but for those that only say when a test is skipped, and why."""
    skips = {line for text, line in code.changed_lines if _SKIP.search(text)}
    return [each for each in code.strings if each.line not in skips]


def _phrases(change: Change, chosen: list[str], expected: list[Use]) -> Iterator[Finding]:
    """A message is often filled in, wrapped or matched in part, so the two sides are compared by words."""
    by_pair: dict[tuple[str, ...], list[Use]] = defaultdict(list)
    for use in expected:
        for pair in _pairs(_words(use.text)):
            by_pair[pair].append(use)
    old, stated = (f" {' '.join(_words(text))} " for text in (_unwrapped(change.old_text), change.statement))
    shared: dict[str, dict[str, Use]] = defaultdict(dict)
    for text in chosen:
        for part in map(_words, _PLACEHOLDER.sub("\0", text).split("\0")):
            for use in dict.fromkeys(use for pair in _pairs(part) for use in by_pair.get(pair, ())):
                start, _, size = SequenceMatcher(None, part, _words(use.text)).find_longest_match()
                same = part[start : start + size]
                if _is_wording(same, size == len(part)) and f" {' '.join(same)} " not in old:
                    shared[text].setdefault(" ".join(same), use)
    new = change.new_among(run for runs in shared.values() for run in runs)
    for text, runs in shared.items():
        if not (runs := {run: use for run, use in runs.items() if run in new}):
            continue
        unknown = [run for run in runs if f" {run} " not in stated]
        run = max(unknown or runs, key=len)
        needed = [use.text for use in runs.values() if use.needed]
        # Only the part that is checked, where the tests quote it as it stands.
        if not all(each in text for each in needed):
            needed = [_without_code(text)] if len(text) <= LONGEST_TOLD else list(runs)
        evidence = f"The tests expect the fix's own words, {quoted(run)}."
        for each in needed or [""]:
            yield _finding(Flag.EXACT_STRING, evidence, runs[run], run, each, bool(unknown))


def _fragments(tests: TestHalf, chosen: list[str]) -> Iterator[Finding]:
    """One word that a test looks for in a message, or a run of a script that has no spaces."""
    change = tests.change
    messages = [_PLACEHOLDER.sub(" ", text) for text in set(chosen) - _compared(change)]
    for use in tests.uses(_sought):
        word = use.text.strip("^$.* ")
        is_word = re.fullmatch(r"\w+", word) and len(word.encode()) >= SHORTEST_FRAGMENT
        is_chosen = is_word and any(word in text for text in messages)
        if is_chosen and word not in change.old_strings and word not in _inputs(change):
            evidence = f"The tests look for {quoted(word)}, a word of the fix's own message."
            is_unknown = not topic_words(word) <= topic_words(change.statement)
            yield _finding(Flag.EXACT_STRING, evidence, use, word, word, is_unknown)


def _sought(code: Code) -> list[Occurrence]:
    """The strings that a test looks for within another."""
    found = ((_SOUGHT.search(text), line) for text, line in code.changed_lines if code.is_code)
    return [Occurrence(match[1] or match[2], line) for match, line in found if match]


def _single_words(tests: TestHalf, expected: dict[str, Use]) -> Iterator[Finding]:
    """Keys, flags, codes, settings and other values."""
    change = tests.change
    chosen = sorted(
        {text.strip() for edit in change.fix for text, _ in edit.after.strings if len(text.split()) == 1}
    )
    inside = (
        use._replace(text=word) for use in expected.values() for word in re.findall(r"[\w-]+", use.text)
    )
    anywhere = by_text([*inside, *tests.uses(lambda code: code.members)]) | expected
    coined = change.new_among(text for text in chosen if _COINED.fullmatch(text) and text in anywhere)
    # Any ordinary word is somewhere in the parent. It is new as a value if the edited files never had it.
    plain = {
        text
        for text in chosen
        if text in expected and re.search(r"\w\w|^%.", text) and not _COINED.fullmatch(text)
    }
    compared = _compared(change)
    for text in chosen:
        is_new = text in coined or (text in plain and not holds(change.old_text, text))
        if not is_new and text in plain and text in compared:  # a new value to accept, in an old word
            is_new = not holds(change.old_literals, text)
        if is_new and not holds(change.statement, text):
            evidence = f"The tests use {quoted(text)}, a string that the fix brings in."
            found = _finding(Flag.EXACT_STRING, evidence, anywhere[text], text, text, True)
            # Hunks show too little of the parent to tell that an ordinary word is new.
            if change.is_whole or text in coined:
                yield found


def _formats(tests: TestHalf, chosen: list[str]) -> Iterator[Finding]:
    """A template or a piece of the fix's, whose every fixed part is inside a text that a test expects."""
    change = tests.change
    outputs = tests.uses(lambda code: code.strings_within(code.checks))
    compared = _compared(change)
    stated = change.statement.replace("\\\\", "\\")  # as a shell prints a backslash
    old_outputs = "\n".join(edit.before.text for edit in change.tests)
    for text in (text for text in chosen if text not in compared):
        parts = fixed_parts(text)
        if len("".join(parts).replace(" ", "")) < SHORTEST_FORMAT:
            continue
        is_template = bool(_FILLED.search(text))
        found = (use for use in outputs if all(part in use.text for part in parts))
        use = next((use for use in found if is_template or holds(use.text, text)), None)
        if use is None:
            continue
        given = [stated, change.old_strings, *(() if is_template else (old_outputs, _inputs(change)))]
        if not any(all(part in each for part in parts) for each in given):
            evidence = (
                f"The tests expect {quoted(use.text)}, which is in the fix's own format, {quoted(text)}."
            )
            yield _finding(Flag.EXACT_STRING, evidence, use, max(parts, key=len), _without_code(text), True)


def fixed_parts(template: str) -> list[str]:
    return [part for part in _FILLED.sub("\0", template).split("\0") if part.strip()]


def _compared(change: Change) -> set[str]:
    """The strings that the fix takes in, and does not give out."""
    outlines = (edit.after.outline for edit in change.fix if edit.after.outline)
    return {each.text for outline in outlines for each in outline.literals if each.matched}


def _inputs(change: Change) -> str:
    """The tests' new strings that are not checked. What a test puts in, any fix may give back."""
    codes = (edit.after for edit in change.tests)
    unchecked = (set(code.strings) - {*code.strings_within(code.checks), *_sought(code)} for code in codes)
    return "\n".join(each.text for strings in unchecked for each in strings)


def exact_numbers(tests: TestHalf) -> Iterator[Finding]:
    """A number that is written in the fix, and is all that an assertion expects."""
    change = tests.change
    chosen = {text for edit in change.fix for text in _numbers(edit.after)}
    old = " ".join([change.statement, *(edit.before.text for edit in change.fix)])
    for text, use in by_text(tests.uses(_expected_values)).items():
        if text in chosen and not re.search(rf"(?<![\w.]){re.escape(text)}(?!\.?\w)", old):
            evidence = f"The tests expect {text}, a number that the fix brings in."
            yield _finding(Flag.EXACT_NUMBER, evidence, use, text, text, True)._replace(
                unfair=change.is_whole and use.needed
            )


def error_types(tests: TestHalf) -> Iterator[Finding]:
    """A type that the fix names, or that takes the place of the one which an old test expected."""
    change = tests.change
    added = {name for edit in change.fix for name, _ in edit.after.names}
    removed = {name for edit in change.fix for name, _ in edit.before.names}
    for edit in change.tests:
        old, new = ({name for name, _ in code.captured("error")} for code in (edit.before, edit.after))
        added |= new - old if old - new else set()
    for name, use in by_text(tests.uses(lambda code: code.captured("error"))).items():
        if name in added - change.statement_words and name not in ("Exception", "Error"):
            evidence = f"The tests expect {quoted(name)}, the type of error that the fix chose."
            yield _finding(Flag.ERROR_TYPE, evidence, use, name, name, name not in removed)


def _finding(flag: Flag, evidence: str, use: Use, subject: str, told: str, is_unknown: bool) -> Finding:
    line = f"`{told}`" if told and use.needed else ""
    return Finding(
        flag, evidence, use.path, use.line, subject, line, is_unknown and use.needed, False, is_unknown
    )


def _without_code(template: str) -> str:
    """A name says what is filled in. An expression would give part of the fix away."""
    return re.sub(r"\{[^{}]*[ (\[][^{}]*\}", "{...}", template)


def _is_wording(run: list[str], is_whole: bool) -> bool:
    """Two texts on one subject share a pair of words by chance."""
    telling = [word for word in run if word.lower() not in FUNCTION_WORDS and not word.isdigit()]
    return len(telling) >= 2 or (len(telling) == 1 and (len(run) > 2 or (is_whole and len(run) == 2)))


def _words(text: str) -> list[str]:
    return words(_ESCAPE.sub(" ", text))


def _pairs(listed: list[str]) -> list[tuple[str, ...]]:
    return list(dict.fromkeys(pairwise(listed)))


def _unwrapped(code: str) -> str:
    """Without the prefixes of strings, which would stand as words between the lines of a message."""
    return re.sub(r"""\b[frbu]{1,2}(?=["'])""", "", code)


def _numbers(code: Code) -> Iterator[str]:
    for literal in code.outline.literals if code.outline else ():
        if not literal.is_string and literal.text not in _USUAL_NUMBERS and code.touches(literal.span):
            yield literal.text


def _expected_spans(code: Code) -> list[Span]:
    return [each.expected for each in code.outline.equalities] if code.outline else []


def _expected_values(code: Code) -> list[Occurrence]:
    spans = filter(code.touches, _expected_spans(code))
    return [Occurrence(code.source(span), code.line(span.start)) for span in spans]
