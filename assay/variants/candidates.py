"""Changed copies of a task's target tests. Each is only a candidate until the real fix has proved it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import TypeVar

from assay.records.base import digest
from assay.syntax import Span
from assay.variants import values
from assay.variants.controls import controls, expecting
from assay.variants.given import Given
from assay.variants.targets import TargetTest
from assay.variants.values import Edit, Token
from assay.variants.variant import Kind, Variant

_MOST_TESTS = 8
_MOST_PARTS = 36  # rows or assertions of one test
_MOST_WRONG = 2  # expectations in one copy
_CASES_OF_THEIR_OWN = ("0", "1")  # with -1: none, the singular, and "no limit"
_PAIR = 2  # correct code often singles out so few
_LETTERS = str.maketrans("0123456789", "ghijklmnop")
T = TypeVar("T")


def candidates(targets: Sequence[TargetTest], given: Given) -> list[Variant]:
    """The likeliest to tell first."""
    copies = _in_turn(_copies(target, given) for target in targets[:_MOST_TESTS] if target.is_named)
    found = [*controls(targets, by_expectation=True), *copies]
    return list({(variant.path, variant.test.span, variant.name): variant for variant in found}.values())


def _copies(target: TargetTest, given: Given) -> Iterator[Variant]:
    code, test = target.code, target.test
    whole = _Base(target, test.span, ())
    tables = [rows for rows in code.tables if len(rows) > 1 and test.span.holds(rows[0])]
    parts = [part for rows in tables for part in _lone_rows(target, rows)] or list(_lone_assertions(target))
    parts = sorted(parts, key=lambda part: not target.is_new(part.focus or part.scope))[:_MOST_PARTS]
    yield whole.unchanged()
    yield from (part.unchanged() for part in parts)
    bases = parts if tables else [whole, *parts]
    yield from chain.from_iterable(_in_turn(base.changes(given) for base in bases))


def _lone_rows(target: TargetTest, rows: Sequence[Span]) -> Iterator["_Base"]:
    test = target.test
    labels = [each for each in target.code.labels if len(each) == len(rows) and test.span.holds(each[0])]
    for index, row in enumerate(rows):
        before = (Span(each[0].start, each[index].start) for each in (rows, *labels))
        after = (Span(each[index].end, each[-1].end) for each in (rows, *labels))
        yield _Base(target, test.span, (*before, *after), row)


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

    def changes(self, given: Given) -> Iterator[list[Variant]]:
        """A list for each value."""
        base = self.unchanged().name
        for group in _in_turn([self._inputs(given), self._wrong_expectations(), self._lists()]):
            yield [replace(variant, base=base) for variant in group]

    def _inputs(self, given: Given) -> Iterator[list[Variant]]:
        code, test = self.target.code, self.target.test
        everywhere = [token for token in values.tokens(code, test.span) if token.literal != test.name_span]
        everywhere += values.local_names(code, test) if code.grammar.dynamic else []
        kept = [token for token in everywhere if self._has(token.span)]
        counts, taken = Counter(token.key for token in kept), {token.key for token in everywhere}
        fixed = given.named.union(_CASES_OF_THEIR_OWN)
        free = [token for token in kept if self._is_input(token.span) and token.key not in fixed]
        free.sort(
            key=lambda token: (
                not (self.focus or test.span).holds(token.span),
                not self.target.is_new(token.span),
                token.key in given.mentioned,
                counts[token.key] == 1,
            )
        )
        done: set[str | tuple[Span, bool]] = set()
        for token in free:  # a word and a number from each literal will do
            if done.isdisjoint(marks := (token.key, (token.literal, token.is_number))):
                done.update(marks)
                same = [each for each in kept if each.key == token.key]
                group = self._numbers(same, taken) if token.is_number else self._words(same, taken)
                may_matter = token.key in given.mentioned or token.key == str(_PAIR)
                yield [replace(variant, may_matter=may_matter) for variant in group]

    def _words(self, same: Sequence[Token], taken: Collection[str]) -> Iterator[Variant]:
        code, word = self.target.code, same[0].text
        spans = [token.span for token in same]
        # An option's name may also be a parameter's, or a property's. Outside the body it is the runner's.
        body = Span(self.target.test.statements[0].start, self.target.test.span.end)
        names = [span for span in code.identifiers if body.holds(span) and code.text(span) == word]
        names = [span for span in names if self._has(span) and span not in spans]
        for places in [spans, spans + names] if names and code.grammar.dynamic else [spans]:
            longer = {span: values.lengthened(code.text(span)) for span in places}
            as_long = {span: values.respelled(code.text(span), taken) for span in places}
            for spelt in (longer, as_long):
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

    def _lists(self) -> Iterator[list[Variant]]:
        """Lists that are alike change together, as one may be the input and the other the expectation."""
        code = self.target.code
        alike: dict[str, list[Sequence[Span]]] = {}
        for elements in (each for each in code.lists if self._has(each[0])):
            alike.setdefault(", ".join(map(code.text, elements)), []).append(elements)
        for text, lists in alike.items():
            if any(self._is_input(elements[0]) for elements in lists):
                yield list(self._sizes(text, lists))

    def _sizes(self, text: str, lists: Sequence[Sequence[Span]]) -> Iterator[Variant]:
        size = len(lists[0])
        for step in (1, 2, -1) if size > _PAIR else (1, 2):
            edits = [values.resized(self.target.code, elements, step) for elements in lists]
            change = f"{size + step} items for the {size} of [{text[:60]}]"
            yield replace(self._copy(Kind.RESIZED, edits, change, text), may_matter=size <= _PAIR)

    def _wrong_expectations(self) -> Iterator[list[Variant]]:
        code, test = self.target.code, self.target.test
        own = [
            each for each in code.equalities if self._has(each.statement) and self.scope.holds(each.statement)
        ]
        for equality in sorted(own, key=lambda each: self.target.is_new(each.statement))[-_MOST_WRONG:]:
            is_certain = equality.statement in test.statements and not test.returns
            edits, place = values.wrong_value(code, equality.expected), str(equality.statement)
            if edits and not code.grammar.unused_is_error and (is_certain or code.grammar.dynamic):
                wrong = self._copy(Kind.WRONG, edits, expecting(code, equality, edits), place)
                reached = self._copy(Kind.REACHED, [(equality.statement, code.grammar.failure)], "", place)
                yield [wrong] if is_certain else [wrong, reached]

    def _has(self, span: Span) -> bool:
        return self.target.test.span.holds(span) and not any(gone.holds(span) for gone in self.removed)

    def _is_input(self, span: Span) -> bool:
        code = self.target.code
        others = chain((each.expected for each in code.equalities), *code.labels)
        return self.scope.holds(span) and not any(other.holds(span) for other in others)

    def _copy(
        self, kind: Kind, edits: Iterable[Edit], change: str, value: str = "", new: str = ""
    ) -> Variant:
        code, test = self.target.code, self.target.test
        edits = [*edits, *((span, "") for span in self.removed if span.start < span.end)]
        text = values.edited(code.content, test.span, edits)
        name = code.grammar.test_prefix + digest(self.target.path, test.span, text)[:10].translate(_LETTERS)
        text = values.edited(code.content, test.span, [*edits, (test.name_span, name)])
        return Variant(kind, name, self.target.path, test, text, change, value=value, new_value=new)


def _in_turn(sources: Iterable[Iterable[T]]) -> Iterator[T]:
    return (item for turn in zip_longest(*sources) for item in turn if item is not None)
