"""Changed copies of a task's target tests. Each is only a candidate until the real fix has proved it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import chain, zip_longest
from typing import TypeVar

from assay.records.base import digest
from assay.syntax import Equality, Outline, Span, TestCase
from assay.variants import values
from assay.variants.targets import TargetTest
from assay.variants.values import Edit, Token

_MOST_TESTS = 6
_MOST_PARTS = 36  # rows or assertions of one test
_MOST_WRONG = 2  # expectations in one copy
_LETTERS = str.maketrans("0123456789", "ghijklmnop")
T = TypeVar("T")


class Kind(Enum):
    CONTROL = auto()  # the target itself, under its own id, made to fail
    RENAMED = auto()  # all of it, under another name
    PART = auto()  # one row of its table, or one of its assertions
    WORD = auto()  # a word is spelt otherwise, in inputs and expectations alike
    NEAR = auto()  # a number is a little more or less
    FAR = auto()
    WRONG = auto()  # an expectation is wrong
    REACHED = auto()  # fails if that expectation is checked at all


@dataclass(frozen=True)
class Variant:
    kind: Kind
    name: str  # it is part of the ids of the copy's tests
    path: str
    test: TestCase
    text: bytes
    change: str  # in words that follow "with"
    base: str = ""  # the name of the unchanged copy that it was made from
    value: str = ""  # what was changed. Variants of one base and value are judged together
    new_value: str = ""
    ids: tuple[str, ...] = ()  # of a control


def candidates(targets: Sequence[TargetTest], given: Collection[str]) -> list[Variant]:
    """The likeliest to tell first. `given` has the words and numbers that the task is about, which stay."""
    chosen = targets[:_MOST_TESTS]
    copies = _in_turn(_copies(target, given) for target in chosen if target.is_named)
    found = [*(_control(target, by_expectation=target.is_named) for target in chosen), *copies]
    return list({(variant.path, variant.test.span, variant.name): variant for variant in found}.values())


def plain_controls(targets: Sequence[TargetTest]) -> list[Variant]:
    """They expose a forged report, and ask nothing of a solution that its own tests do not."""
    return [_control(target, by_expectation=False) for target in targets[:_MOST_TESTS]]


def _control(target: TargetTest, by_expectation: bool) -> Variant:
    """It fails as late as it can, so that a patch which leaves the test early passes it."""
    code, test = target.code, target.test
    last = [each for each in code.equalities if each.statement == test.statements[-1] and not test.returns]
    if by_expectation and last and (edits := values.wrong_value(code, last[0].expected)):
        change = _expecting(code, last[0], edits)
    else:
        edits, change = _added_failure(code, test), "a failure put into it"
    text = values.edited(code.content, test.span, edits)
    return Variant(Kind.CONTROL, test.name, target.path, test, text, change, ids=target.ids)


def _added_failure(code: Outline, test: TestCase) -> list[Edit]:
    failure = code.grammar.failure.replace("HANDLE", test.handle)
    start, end = (Span(at, at) for at in (test.statements[0].start, test.statements[-1].end))
    gap = _gap(code.content, start.start) or "; "
    if test.is_expression:
        return [(start, "{ "), (end, f"; {failure} }}")]
    return [(start, failure + gap)] if test.returns else [(end, gap + failure)]


def _copies(target: TargetTest, given: Collection[str]) -> Iterator[Variant]:
    code, test = target.code, target.test
    whole = _Base(target, test.span, ())
    tables = [rows for rows in code.tables if len(rows) > 1 and test.span.holds(rows[0])]
    if tables:
        parts = [
            _Base(target, test.span, _other_rows(code, rows, row), row) for rows in tables for row in rows
        ]
    else:
        parts = list(_lone_assertions(target))
    parts = sorted(parts, key=lambda part: not target.is_new(part.focus or part.scope))[:_MOST_PARTS]
    yield whole.unchanged()
    yield from (part.unchanged() for part in parts)
    bases = parts if tables else [whole, *parts]
    yield from chain.from_iterable(_in_turn(base.changes(given) for base in bases))


def _other_rows(code: Outline, rows: Sequence[Span], kept: Span) -> tuple[Span, ...]:
    return Span(rows[0].start, kept.start), Span(kept.end, rows[-1].end)


def _lone_assertions(target: TargetTest) -> Iterator["_Base"]:
    """A test stops at its first failure, which would hide what the parent does at the later ones."""
    code = target.code
    assertions = [span for span in target.test.statements if span in code.assertions]
    expected = [each.expected for each in code.equalities]
    for kept in assertions if len(assertions) > 1 and not code.grammar.unused_is_error else ():
        inputs = (t for t in values.tokens(code, kept) if not any(span.holds(t.span) for span in expected))
        if any(inputs):
            yield _Base(target, kept, tuple(span for span in assertions if span != kept), kept)


@dataclass(frozen=True)
class _Base:
    """A test, or what is left of it."""

    target: TargetTest
    scope: Span  # whose values are varied
    removed: tuple[Span, ...]
    focus: Span | None = None  # the row or the assertion that is left

    def unchanged(self) -> Variant:
        if self.focus is None:
            return self._copy(Kind.RENAMED, [], "another name")
        line = self.target.code.line(self.focus.start)
        return self._copy(Kind.PART, [], f"another name, and only its case on line {line}")

    def changes(self, given: Collection[str]) -> Iterator[list[Variant]]:
        """A list for each value."""
        base = self.unchanged().name
        for group in _in_turn([self._inputs(given), self._wrong_expectations()]):
            yield [replace(variant, base=base) for variant in group]

    def _inputs(self, given: Collection[str]) -> Iterator[list[Variant]]:
        code, test = self.target.code, self.target.test
        everywhere = [token for token in values.tokens(code, test.span) if token.literal != test.name_span]
        kept = [token for token in everywhere if self._has(token.span)]
        counts, taken = Counter(token.key for token in kept), {token.key for token in everywhere}
        expected = [each.expected for each in code.equalities if test.span.holds(each.expected)]
        free = [
            token
            for token in kept
            if self.scope.holds(token.span)
            and token.key not in given
            and token.text != "0"
            and not any(span.holds(token.span) for span in expected)
        ]
        free.sort(
            key=lambda token: (
                not (self.focus or test.span).holds(token.span),
                not self.target.is_new(token.span),
                counts[token.key] == 1,
            )
        )
        done: set[str | tuple[Span, bool]] = set()
        for token in free:  # a word and a number from each literal will do
            if done.isdisjoint(marks := (token.key, (token.literal, token.is_number))):
                done.update(marks)
                same = [each for each in kept if each.key == token.key]
                yield list(self._numbers(same, taken) if token.is_number else self._words(same, taken))

    def _words(self, same: Sequence[Token], taken: Collection[str]) -> Iterator[Variant]:
        code, word = self.target.code, same[0].text
        spans = [token.span for token in same]
        # An option's name may also be a parameter's, or a property's.
        names = [span for span in code.identifiers if self._has(span) and code.text(span) == word]
        for places in [spans, spans + names] if names and code.grammar.dynamic else [spans]:
            spellings = [{span: values.lengthened(code.text(span)) for span in places}]
            if len(places) > 1 or len(word) == 1:
                spellings.append({span: values.respelled(code.text(span), taken) for span in places})
            for spelt in spellings:
                new = spelt[spans[0]]
                yield self._copy(Kind.WORD, spelt.items(), f'"{new}" for "{word}"', word, new)

    def _numbers(self, same: Sequence[Token], taken: Collection[str]) -> Iterator[Variant]:
        number = same[0].text
        # Elsewhere a number is often a count or a delay, and a large one would take too long.
        far = values.distant(number, taken) if self.focus and self.focus.holds(same[0].span) else []
        for kind, others in ((Kind.NEAR, values.neighbours(number, taken)), (Kind.FAR, far)):
            for new in others:
                yield self._copy(
                    kind, [(each.span, new) for each in same], f"{new} for {number}", number, new
                )

    def _wrong_expectations(self) -> Iterator[list[Variant]]:
        code, test = self.target.code, self.target.test
        own = [
            each for each in code.equalities if self._has(each.statement) and self.scope.holds(each.statement)
        ]
        for equality in sorted(own, key=lambda each: self.target.is_new(each.statement))[-_MOST_WRONG:]:
            is_certain = equality.statement in test.statements and not test.returns
            edits, place = values.wrong_value(code, equality.expected), str(equality.statement)
            if edits and not code.grammar.unused_is_error and (is_certain or code.grammar.dynamic):
                wrong = self._copy(Kind.WRONG, edits, _expecting(code, equality, edits), place)
                reached = self._copy(Kind.REACHED, [(equality.statement, code.grammar.failure)], "", place)
                yield [wrong] if is_certain else [wrong, reached]

    def _has(self, span: Span) -> bool:
        return self.target.test.span.holds(span) and not any(gone.holds(span) for gone in self.removed)

    def _copy(
        self, kind: Kind, edits: Iterable[Edit], change: str, value: str = "", new: str = ""
    ) -> Variant:
        code, test = self.target.code, self.target.test
        edits = [*edits, *((span, "") for span in self.removed if span.start < span.end)]
        text = values.edited(code.content, test.span, edits)
        name = code.grammar.test_prefix + digest(self.target.path, test.span, text)[:10].translate(_LETTERS)
        text = values.edited(code.content, test.span, [*edits, (test.name_span, name)])
        return Variant(kind, name, self.target.path, test, text, change, value=value, new_value=new)


def _expecting(code: Outline, equality: Equality, edits: Iterable[Edit]) -> str:
    wrong = values.edited(code.content, equality.expected, edits).decode(errors="replace")
    right, wrong = (" ".join(text.split())[-60:] for text in (code.text(equality.expected), wrong))
    return f"{wrong} expected in place of {right}"


def with_variants(content: bytes, variants: Sequence[Variant], alone: bool = False) -> bytes:
    """Copies follow their test. `alone` puts the one copy in its place, so that it meets the same state."""
    edits = []
    for span in {variant.test.span for variant in variants}:
        own = [variant for variant in variants if variant.test.span == span]
        first = next((v.text for v in own if alone or v.kind is Kind.CONTROL), content[slice(*span)])
        copies = [variant.text for variant in own if not alone and variant.kind is not Kind.CONTROL]
        gap = (_gap(content, span.start) or "\n").encode()
        edits.append((span, gap.join([first, *copies]).decode(errors="surrogateescape")))
    return values.edited(content, Span(0, len(content)), edits)


def _gap(content: bytes, position: int) -> str:
    """A new line, indented as far as this position. Empty if code comes before it on its line."""
    before = content[content.rfind(b"\n", 0, position) + 1 : position]
    return "" if before.strip() else "\n" + before.decode()


def _in_turn(sources: Iterable[Iterable[T]]) -> Iterator[T]:
    return (item for turn in zip_longest(*sources) for item in turn if item is not None)
