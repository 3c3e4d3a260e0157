"""The words and numbers that mean something to a task. A correct fix may single them out."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from assay.syntax import LiteralValue, Span
from assay.variants.targets import ChangedFile
from assay.variants.values import vocabulary

# A block of code or output, or the rest of a sentence that says it gives an example.
_EXAMPLE = re.compile(
    r"^```.*?^```|(?<=\n\n)(?:(?: {4}|\t)[^\n]*\n?)+|\b(?:e\.g\.|for example\b).{0,200}?(?:[.)](?!\S)|\n\n)",
    re.M | re.S | re.I,
)
# In quotes, or written as an option or a suffix.
_AS_VALUE = re.compile(r"""(?<!\w)(?:`[^`\n]*`|"[^"\n]*"|'[^'\n]*'|(?:--?|\.)\w[\w.-]*)""")
_CALL = re.compile(r"(?<=\w)\([^()\n]*\)")  # its arguments show the fault, and do not bound it
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")


class Given(NamedTuple):
    named: frozenset[str] = frozenset()  # they are never varied
    mentioned: frozenset[str] = frozenset()  # perhaps by chance, so they are varied, and prove less


def given_values(statement: str, fix: Sequence[ChangedFile], data: Iterable[str] = ()) -> Given:
    """`data` has the lines that the real fix adds to files that are neither code nor prose."""
    subject, _, body = _EXAMPLE.sub("", statement).strip().partition("\n")
    prose = subject + "\n" + _CALL.sub("", body)
    named = vocabulary([*_AS_VALUE.findall(prose), *data])
    named |= {each for each in vocabulary([subject]) if each[0].isdigit()}
    for file in fix:
        named |= vocabulary(each.text for each in file.added_literals() if _is_singled_out(each))
        named |= vocabulary(each.text for each in file.source_literals() if _is_keyword(each))
        named |= _new_names(file)
    return Given(frozenset(named), frozenset(vocabulary([prose])))


def _is_singled_out(literal: LiteralValue) -> bool:
    """Not a message, whose words a test's inputs share only by chance."""
    return literal.matched or not re.search(r"\s", literal.text)


def _is_keyword(literal: LiteralValue) -> bool:
    return bool(re.fullmatch(r"\W*[A-Za-z]+\W*", literal.text))


def _new_names(file: ChangedFile) -> set[str]:
    """A new member of an enumeration is named in no string."""

    def parts(text: str) -> set[str]:
        return {part.lower() for part in _NAME_PART.findall(text)}

    def is_source(span: Span) -> bool:
        return not any(test.span.holds(span) for test in file.after.tests)

    names = {file.after.text(span) for span in file.after.identifiers if is_source(span)}
    return parts(" ".join(names)) - parts(file.before.decode(errors="replace"))
