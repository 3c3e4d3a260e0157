"""A document as plain text. It holds no escape sequence, so it suits a pipe as well as a terminal."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import ceil

from rich import box
from rich.cells import cell_len, chop_cells
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from assay.reports import document as doc
from assay.reports.document import one_line, printable

WIDTH = 80
_GAP = 2  # the margin of a section, and the space between columns
_ROOM = WIDTH - _GAP
_BAR_WIDTH = 10
_LONGEST_FIGURE = 26  # a line of figures up to this long is never wrapped
_NARROWEST_PROSE = 20


def as_text(document: doc.Document) -> str:
    page = io.StringIO()
    console = Console(file=page, width=WIDTH, color_system=None, force_jupyter=False, force_terminal=False)
    console.print(_line(f"{document.kind}: {document.subject}"), _line(document.scope), sep="\n")
    for sentence in (document.finding, *(f"Warning: {warning}" for warning in document.warnings)):
        console.print(Text(), _line(sentence), sep="\n")
    for section in document.sections:
        parts = [part for block in section.blocks for part in _block(block)]
        if parts:
            console.print(Text(), _line(section.title), Text("=" * min(len(section.title), WIDTH)), sep="\n")
        for index, part in enumerate(parts):
            console.print(Padding(part, (1 if index else 0, 0, 0, _GAP)))
    closing = ["", *map(one_line, document.closing)] if document.closing else []
    return "".join(line.rstrip() + "\n" for line in (*page.getvalue().splitlines(), *closing))


def _block(block: doc.Block) -> Iterator[RenderableType]:
    match block:
        case doc.Paragraph(text):
            yield Text("\n".join(_lines(text)))
        case doc.Heading(text):
            yield _line(f"{text}:")
        case doc.CodeBlock(text):
            # The margin, also on lines that wrap, keeps a tool's words from posing as the report's.
            lines = printable(text).rstrip().expandtabs(4).split("\n")
            pieces = (piece for line in lines for piece in chop_cells(line, _ROOM - 2) or [""])
            yield Text("\n".join(f"│ {piece}" for piece in pieces))
        case doc.DataTable():
            yield from _tables(block)
        case doc.StackedChart(table=table) | doc.Grid(table=table) if table:
            yield from _tables(table)
        case doc.Facts(rows):
            names = max((cell_len(name) for name, _ in rows), default=0)
            yield Group(*(_fact(name, names, "\n".join(_lines(value))) for name, value in rows))


def _fact(name: str, width: int, value: str) -> RenderableType:
    if _longest(value.split()) > _ROOM - width - _GAP:  # such as a hash, which can be copied only if whole
        return Group(_line(name), Padding(Text(value), (0, 0, 0, _GAP)))
    grid = Table.grid()
    grid.add_column(width=width + _GAP)
    grid.add_column(overflow="fold")
    grid.add_row(_line(name), Text(value))
    return grid


@dataclass(frozen=True)
class _Column:
    title: str
    cells: list[list[str]]
    right: bool
    least: int  # the width at which no name or figure is broken
    most: int  # the width at which no cell is wrapped


def _tables(table: doc.DataTable) -> Iterator[Table]:
    """A table that is too wide puts intervals under their bars, and then becomes several."""
    for stacked in (False, True):
        first, *others = (_column(table, index, stacked) for index in range(len(table.columns)))
        if _least([first, *others]) <= _ROOM:
            break
    for count in range(1, len(others) + 1):
        size = ceil(len(others) / count)
        parts = [[first, *others[at : at + size]] for at in range(0, len(others), size)]
        if size == 1 or all(_least(part) <= _ROOM for part in parts):
            yield from map(_drawn, parts)
            return


def _column(table: doc.DataTable, index: int, stacked: bool) -> _Column:
    column = table.columns[index]
    title = one_line(column.text if isinstance(column, doc.Number) else column)
    cells = [_lines(row[index], stacked) for row in table.rows]
    lines = [line for cell in cells for line in cell]
    most = _longest([*lines, *title.split()])
    least = _longest([word for line in (title, *lines) for word in line.split()])
    if any(isinstance(row[index], doc.Bar) for row in table.rows):
        least = most
    elif isinstance(column, doc.Number):
        least = max(least, _longest([line for line in lines if len(line) <= _LONGEST_FIGURE]))
    else:
        least = max(least, min(most, _NARROWEST_PROSE))
    return _Column(title, cells, isinstance(column, doc.Number), least, most)


def _least(columns: Sequence[_Column]) -> int:
    return sum(column.least + _GAP for column in columns) - _GAP


def _widths(columns: Sequence[_Column]) -> list[int]:
    widths, spare = [column.least for column in columns], _ROOM - _least(columns)
    for _ in range(-spare):  # only a word that is about as long as the line is ever broken
        widths[widths.index(max(widths))] -= 1
    for wanted in ([each.most for each in columns], [cell_len(each.title) for each in columns]):
        while spare > 0 and (short := [at for at, width in enumerate(widths) if width < wanted[at]]):
            widths[min(short, key=widths.__getitem__)] += 1
            spare -= 1
    return widths


def _drawn(columns: Sequence[_Column]) -> Table:
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
    for column, width in zip(columns, _widths(columns), strict=True):
        drawn.add_column(
            Text(column.title), justify="right" if column.right else "left", overflow="fold", width=width
        )
    for row in zip(*(column.cells for column in columns), strict=True):
        drawn.add_row(*(Text("\n".join(lines)) for lines in row))
    return drawn


def _lines(cell: doc.Cell, stacked: bool = False) -> list[str]:
    match cell:
        case doc.Code(text) | doc.Prose(text):
            return [one_line(text)]
        case doc.Noted(text, note):
            return [one_line(text), *_lines(note)]
        case doc.Bar():
            filled = ("█" * round(cell.share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "·")
            figure = cell.label if cell.compact or cell.origin else f"{filled} {cell.label:>5}"
            if not cell.interval_label:
                return [figure]
            return (
                [figure, cell.interval_label]
                if stacked or cell.compact
                else [f"{figure} ({cell.interval_label})"]
            )
    return [one_line(cell)]


def _longest(texts: Sequence[str]) -> int:
    return max(map(cell_len, texts), default=0)


def _line(text: str) -> Text:
    return Text(one_line(text))
