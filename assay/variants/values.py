"""The words and numbers in a test, and other values to put in their place."""

import re
import string
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from assay.syntax import Outline, Span, TestCase

Edit = tuple[Span, str]

# Escapes and format fields come first, so that their letters are not taken for words.
_IN_STRING = re.compile(
    rb"\\(?:[xuU][0-9a-fA-F{}]+|[0-7]+|.)|%[-+#\d.]*[a-zA-Z]|\{\w*(?::[^}\"]*)?\}|(?P<value>[A-Za-z]+|\d+(?:\.\d+)?)",
    re.S,
)
_DECIMAL = re.compile(rb"-?(?P<value>(?:0|[1-9]\d*)(?:\.\d+)?)(?:[uif]\d+|[uUlLfFdDn]*)")
_EXPONENT = re.compile(rb"-?[\d.]+[eE][-+]?(?P<value>[1-9]\d*)\w*")
_WORD_OR_NUMBER = re.compile(r"[a-z]+|\d+(?:\.\d+)?")
_FIRST_WORD = re.compile(rb"[A-Za-z]+")
_LONGEST_NUMBER = 30


class Token(NamedTuple):
    span: Span
    text: str
    literal: Span  # the string or number that it is part of

    @property
    def key(self) -> str:
        return self.text.lower()

    @property
    def is_number(self) -> bool:
        return self.text[0].isdigit()


def tokens(code: Outline, within: Span) -> list[Token]:
    found = []
    inner = [span for span in code.interpolations if within.holds(span)]
    for literal in code.literals_in(within):
        if literal.is_string:
            matches = list(_IN_STRING.finditer(code.content, *literal.span))
        else:
            forms = (form.fullmatch(code.content, *literal.span) for form in (_DECIMAL, _EXPONENT))
            matches = list(filter(None, forms))
        for span in (Span(*match.span("value")) for match in matches if match["value"]):
            is_code = any(literal.span.holds(each) and each.holds(span) for each in inner)
            if not is_code and span.end - span.start <= _LONGEST_NUMBER:
                found.append(Token(span, code.text(span), literal.span))
    return found


def local_names(code: Outline, test: TestCase) -> list[Token]:
    """The first word of each function or class in the test's body. Not of a method, which may be a hook."""
    ends = {statement.end for statement in test.statements}
    inner = [each for each in code.definitions if test.statements[0].start <= each.span.start < test.span.end]
    names = {
        each.name
        for each in inner
        if each.span.end in ends and not any(other != each and other.span.holds(each.span) for other in inner)
    }
    uses = (span for span in code.identifiers if test.span.holds(span) and code.text(span) in names)
    words = ((span, _FIRST_WORD.match(code.content, *span)) for span in uses)
    return [Token(Span(*word.span()), word[0].decode(), span) for span, word in words if word]


def vocabulary(texts: Iterable[str]) -> set[str]:
    """As `Token.key` spells them."""
    return {word for text in texts for word in _WORD_OR_NUMBER.findall(text.lower())}


def lengthened(word: str) -> str:
    """Inside the word, so that it sorts as it did, and does not contain what it was."""
    return word[:-1] + ("QZ" if word.isupper() else "qz") + word[-1]


def respelled(word: str, taken: Collection[str]) -> str:
    """Of the same length, for tests of aligned text. Only its last letter moves, and as little as it can."""
    letters = sorted(string.ascii_lowercase, key=lambda letter: abs(ord(letter) - ord(word[-1].lower())))
    last = next((letter for letter in letters if word[:-1].lower() + letter not in taken), "q")
    return word[:-1] + (last.upper() if word[-1].isupper() else last)


def neighbours(number: str, taken: Collection[str]) -> list[str]:
    """Odd and even, and on both sides if it can be, as a fix may put a threshold at this very number."""
    above, below = (
        [new for step in range(1, 10) if (new := _moved(number, sign * step)) and new not in taken]
        for sign in (1, -1)
    )
    return [*above[:2], *below[:2], *above[2:]][:4]


def distant(number: str, taken: Collection[str]) -> list[str]:
    """With the same last digits, for rules that repeat."""
    moved = (_moved(number, step) for step in (100, 200, 300, 1000) if "." not in number)
    return [new for new in moved if new and new not in taken][-2:]


def _moved(number: str, step: int) -> str | None:
    """In its last digits. Never to zero or past it, which are cases of their own."""
    whole, point, digits = number.rpartition(".")
    value = int(digits) + step
    width = len(digits) if point or digits.startswith("0") else 0
    return f"{whole}{point}{value:0{width}}" if value > 0 and (not point or value < 10**width) else None


def resized(code: Outline, elements: Sequence[Span], step: int) -> Edit:
    """Without its last element, or with more that are like it."""
    last = elements[-1]
    if step < 0:
        return Span(elements[-2].end, last.end), ""
    inside = tokens(code, last)[-1:]
    more = (
        edited(code.content, last, [(each.span, _sibling(each, number)) for each in inside])
        for number in range(1, step + 1)
    )
    return Span(last.end, last.end), "".join(f", {each.decode(errors='surrogateescape')}" for each in more)


def _sibling(token: Token, number: int) -> str:
    return (_moved(token.text, number) or token.text) if token.is_number else token.text + "z" * number


def wrong_value(code: Outline, expected: Span) -> list[Edit]:
    """Edits after which no value that met the expectation does. None, if there is no such edit."""
    is_data = not any(map(expected.holds, code.identifiers))
    # Any other call may be the code under test, and a correct fix may give the same for a changed input.
    is_plain = is_data or re.fullmatch(code.grammar.constructor, code.text(expected))
    edits = list(_wrong_literals(code, expected)) if is_plain else []
    return edits or ([(expected, '"qzqz"')] if code.grammar.dynamic else [])


def _wrong_literals(code: Outline, expected: Span) -> Iterator[Edit]:
    for literal in code.literals_in(expected):
        if literal.is_string:
            yield Span(literal.span.end, literal.span.end), "qzqz"
        elif match := _DECIMAL.fullmatch(code.content, *literal.span):
            whole, point, fraction = match["value"].decode().partition(".")
            if len(whole) <= _LONGEST_NUMBER:
                # Downwards where it can be, so that it still fits its type.
                value = int(whole) // 2 if int(whole) > 3 else int(whole) + 7
                yield Span(*match.span("value")), f"{value}{point}{fraction}"


def edited(content: bytes, within: Span, edits: Iterable[Edit]) -> bytes:
    """That part of the content. Of edits that overlap, the one that starts first is made."""
    parts, position = [], within.start
    for span, text in sorted(edits, key=lambda edit: (edit[0].start, -edit[0].end)):
        if span.start >= position:
            parts += [content[position : span.start], text.encode(errors="surrogateescape")]
            position = span.end
    return b"".join([*parts, content[position : within.end]])
