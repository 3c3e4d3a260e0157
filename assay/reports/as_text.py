"""A document as plain text. It holds no escape sequence, so it suits a pipe as well as a terminal."""

import io
from collections.abc import Iterator

from rich import box
from rich.cells import cell_len, chop_cells
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from assay.reports import document as doc
from assay.reports.document import one_line, printable

WIDTH = 100
_BAR_WIDTH = 12
_NARROWEST_LABELS = 18


def as_text(document: doc.Document) -> str:
    page = io.StringIO()
    console = Console(file=page, width=WIDTH, color_system=None, force_jupyter=False, force_terminal=False)
    console.print(_line(f"{document.kind}: {document.subject}"), _line(document.scope), sep="\n")
    for sentence in (document.finding, *(f"Warning: {warning}" for warning in document.warnings)):
        console.print(Text(), _line(sentence), sep="\n")
    for section in document.sections:
        parts = [part for block in section.blocks for part in _block(block)]
        if parts:
            console.print(Text(), _line(section.title), Text("=" * len(section.title)), sep="\n")
        for index, part in enumerate(parts):
            console.print(Padding(part, (1 if index else 0, 0, 0, 2)))
    closing = ["", *map(one_line, document.closing)] if document.closing else []
    return "".join(line.rstrip() + "\n" for line in (*page.getvalue().splitlines(), *closing))


def _block(block: doc.Block) -> Iterator[RenderableType]:
    match block:
        case doc.Paragraph(text):
            yield _cell(text)
        case doc.Heading(text):
            yield _line(f"{text}:")
        case doc.CodeBlock(text):
            # The margin, also on lines that wrap, keeps a tool's words from posing as the report's.
            lines = printable(text).rstrip().expandtabs(4).split("\n")
            pieces = (piece for line in lines for piece in chop_cells(line, WIDTH - 4) or [""])
            yield Text("\n".join(f"│ {piece}" for piece in pieces))
        case doc.DataTable():
            yield from map(_table, _side_by_side(block))
        case doc.StackedChart():
            yield _table(block.table)
        case doc.Facts(rows):
            grid = RichTable.grid(padding=(0, 2))
            grid.add_column(overflow="fold")
            grid.add_column(overflow="fold")
            for name, value in rows:
                grid.add_row(_line(name), _cell(value))
            yield grid


def _side_by_side(table: doc.DataTable) -> Iterator[doc.DataTable]:
    """A table with more columns of figures than fit becomes several, each with the first column."""
    if not all(isinstance(column, doc.Number) for column in table.columns[1:]):
        yield table
        return
    room = WIDTH - 2 - min(_width(table, 0), _NARROWEST_LABELS)
    groups, used = [[0]], 0
    for index in range(1, len(table.columns)):
        width = _width(table, index) + 2
        if used and used + width > room:
            groups.append([0])
            used = 0
        groups[-1].append(index)
        used += width
    for group in groups:
        yield doc.DataTable(
            [table.columns[at] for at in group], [[row[at] for at in group] for row in table.rows]
        )


def _width(table: doc.DataTable, index: int) -> int:
    """With its title wrapped between words, and its cells not wrapped."""
    column = table.columns[index]
    words = (column.text if isinstance(column, doc.Number) else column).split()
    lines = [line for row in table.rows for line in _cell(row[index]).plain.split("\n")]
    return max(map(cell_len, (*words, *lines)), default=0)


def _table(table: doc.DataTable) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, column in enumerate(table.columns):
        if isinstance(column, doc.Number):
            drawn.add_column(_line(column.text), justify="right", overflow="fold")
        else:
            has_bars = any(isinstance(row[index], doc.Bar) for row in table.rows)
            drawn.add_column(_line(column), overflow="fold", no_wrap=has_bars)
    for row in table.rows:
        drawn.add_row(*map(_cell, row))
    return drawn


def _cell(cell: doc.Cell) -> Text:
    match cell:
        case doc.Code(text) | doc.Prose(text):
            return _line(text)
        case doc.Noted(text, note):
            return Text("\n").join([_line(text), _cell(note)])
        case doc.Bar() if cell.compact:
            return _cell(doc.Noted(cell.label, cell.interval_label))
        case doc.Bar() if cell.origin:
            return _line(f"{cell.label} ({cell.interval_label})")
        case doc.Bar():
            filled = ("█" * round(cell.share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "·")
            interval = f" ({cell.interval_label})" if cell.interval_label else ""
            return _line(f"{filled} {cell.label:>5}{interval}")
    return _line(cell)


def _line(text: str) -> Text:
    return Text(one_line(text))
