"""A report, before it has a format. Every format draws the same document, so none can claim more.

A plain string is untrusted, and each format escapes it.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from assay.records.scores import Estimate

Tone = Literal["accent", "muted", "warning"]
Mark = Literal["pass", "suspected", "fail", "missing"]
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
# Controls but tab and newline; line separators and the marks that reorder text; lone surrogates.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Prose:
    """Assay's own words, in which backticks mark code."""

    text: str


@dataclass(frozen=True)
class Noted:
    text: str
    note: str | Prose


@dataclass(frozen=True)
class Bar:
    """A share of the whole width, with its interval if it has one."""

    share: float
    label: str
    interval: tuple[float, float] | None = None
    interval_label: str = ""
    tone: Tone = "accent"
    compact: bool = False  # for a table with a column of bars for each tool
    origin: float = 0  # where the bar starts: the middle, for a difference


Cell = str | Code | Prose | Noted | Bar


@dataclass(frozen=True)
class Paragraph:
    text: str | Prose
    kind: Literal["plain", "summary", "note", "warning"] = "plain"


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class CodeBlock:
    """Untrusted code or output, with its lines kept."""

    text: str


@dataclass(frozen=True)
class Number:
    """The title of a column of numbers."""

    text: str


@dataclass(frozen=True)
class DataTable:
    columns: Sequence[str | Number]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Facts:
    rows: Sequence[tuple[str, Cell]]


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[int]
    tone: Tone = "accent"


@dataclass(frozen=True)
class StackedChart:
    """Each column is marked with its first series and its total. Formats that cannot draw show `table`."""

    labels: Sequence[str]
    series: Sequence[Series]
    table: DataTable

    @property
    def totals(self) -> list[int]:
        return [sum(column) for column in zip(*(series.values for series in self.series), strict=True)]


@dataclass(frozen=True)
class Appendix:
    """A long list, which only the HTML page carries, folded."""

    title: str
    table: DataTable


@dataclass(frozen=True)
class Curve:
    name: str
    points: Sequence[Estimate]


@dataclass(frozen=True)
class LineChart:
    """Shares, with their intervals. Only the HTML page draws it, so a table must follow."""

    axis: str
    positions: Sequence[int]  # rising, and at least two
    lines: Sequence[Curve]


@dataclass(frozen=True)
class GridRow:
    id: str
    subject: str
    left_out: str  # why, if it is
    marks: Sequence[Sequence[Mark]]  # by tool, then by trial
    disputed: bool
    evidence: str  # packed for the page's script


@dataclass(frozen=True)
class Grid:
    """Tasks by tools, in HTML. Other formats show `table`, and never call `rows`, which reads every log."""

    tools: Sequence[str]
    rows: Callable[[], Iterator[GridRow]]
    note: str
    table: DataTable | None


Block = Paragraph | Heading | CodeBlock | DataTable | Facts | StackedChart | LineChart | Grid | Appendix


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    starts_page: bool = False


@dataclass(frozen=True)
class Tile:
    """A headline figure of the HTML page. It repeats what a section says."""

    value: str
    label: str
    tone: Tone = "muted"


@dataclass(frozen=True)
class Document:
    kind: str
    subject: str
    scope: str
    finding: str
    warnings: Sequence[str]
    sections: Sequence[Section]
    tiles: Sequence[Tile] = ()
    closing: Sequence[str] = ()  # lines for scripts, which end the text and are never wrapped


def printable(text: str) -> str:
    """Drop colours, and spell out whatever else a terminal would obey. Tabs and newlines stay."""
    return _UNSAFE.sub(_spelled, _COLOURS.sub("", text.replace("\r\n", "\n")))


def one_line(text: str) -> str:
    """As `printable`, for places where a newline would let the text pose as a line of the report."""
    return printable(text).replace("\n", " ").replace("\t", " ")


def _spelled(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:  # stands for a byte that was not UTF-8
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
