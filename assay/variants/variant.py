"""A changed copy of a test, and the file in which it runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from assay.syntax import Outline, Span, TestCase
from assay.variants.values import Edit, edited


class Kind(Enum):
    CONTROL = auto()  # the target itself, under its own id, made to fail
    RENAMED = auto()  # all of it, under another name
    PART = auto()  # one row of its table, or one of its assertions
    WORD = auto()  # a word is spelt otherwise, in inputs and expectations alike
    NEAR = auto()  # a number is a little more or less
    FAR = auto()
    RESIZED = auto()  # a list is longer or shorter
    WRONG = auto()  # an expectation is wrong
    REACHED = auto()  # fails if that expectation is checked at all


MUST_FAIL = (Kind.CONTROL, Kind.WRONG, Kind.REACHED)
OTHER_INPUTS = (Kind.WORD, Kind.NEAR, Kind.FAR, Kind.RESIZED)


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
    may_matter: bool = False  # the task may be about that very value, so a correct fix may single it out
    ids: tuple[str, ...] = ()  # of a control


def with_variants(code: Outline, variants: Sequence[Variant], alone: bool = False) -> bytes:
    """Copies follow their test. `alone` puts the one copy in its place."""
    edits, varied = [], {variant.test.span for variant in variants}
    for span in varied:
        own = [variant for variant in variants if variant.test.span == span]
        first = next((v.text for v in own if alone or v.kind is Kind.CONTROL), code.content[slice(*span)])
        copies = [variant.text for variant in own if not alone and variant.kind is not Kind.CONTROL]
        between = (gap(code.content, span.start) or "\n").encode()
        edits.append((span, between.join([first, *copies]).decode(errors="surrogateescape")))
    others = [test for test in code.tests if test.span not in varied]
    return edited(code.content, Span(0, len(code.content)), [*edits, *_switched_off(code, others)])


def _switched_off(code: Outline, tests: Sequence[TestCase]) -> list[Edit]:
    """They have been graded already. One that is called by its name keeps it."""
    uses = Counter(map(code.text, code.identifiers))
    prefix = code.grammar.idle_prefix
    return [(test.name_span, prefix + test.name) for test in tests if prefix and uses[test.name] == 1]


def gap(content: bytes, position: int) -> str:
    """A new line, indented as far as this position. Empty if code comes before it on its line."""
    before = content[content.rfind(b"\n", 0, position) + 1 : position]
    return "" if before.strip() else "\n" + before.decode()
