"""A document as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator

from assay.reports import document as doc
from assay.reports.document import one_line, printable

_MARKUP = re.compile(
    r"[\\`*\[\]<>|#~&$@]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # inside a word, an underscore is only an underscore
    r"|:(?=//)|(?<=www)\."  # bare links
    r"|^[-+=]",
    re.IGNORECASE,
)
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def as_markdown(document: doc.Document) -> str:
    parts = [
        f"# {document.kind}: {_escaped(document.subject)}",
        _escaped(document.scope),
        f"**{_escaped(document.finding)}**",
        *(f"> **Warning:** {_escaped(warning)}" for warning in document.warnings),
    ]
    for section in document.sections:
        blocks = [part for block in section.blocks for part in _block(block)]
        if blocks:
            parts += [f"## {_escaped(section.title)}", *blocks]
    return "\n\n".join([*parts, *map(_escaped, document.closing)]) + "\n"


def _block(block: doc.Block) -> Iterator[str]:
    match block:
        case doc.Paragraph(text, kind):
            yield f"> {_cell(text)}" if kind == "warning" else _cell(text)
        case doc.Heading(text):
            yield f"### {_escaped(text)}"
        case doc.CodeBlock(text):
            fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
            yield f"{fence}\n{printable(text).rstrip()}\n{fence}"
        case doc.DataTable():
            yield _table(block)
        case doc.StackedChart(table=table) | doc.Grid(table=table) if table:
            yield _table(table)
        case doc.Facts(rows):
            yield "\n".join(f"- **{_escaped(name)}:** {_cell(value)}" for name, value in rows)


def _table(table: doc.DataTable) -> str:
    titles = (column.text if isinstance(column, doc.Number) else column for column in table.columns)
    rules = ("--:" if isinstance(column, doc.Number) else "---" for column in table.columns)
    rows = (_row(map(_cell, row)) for row in table.rows)
    return "\n".join([_row(map(_escaped, titles)), _row(rules), *rows])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(cell: doc.Cell) -> str:
    match cell:
        case doc.Prose(text):
            return text
        case doc.Code(text):
            # Nothing can be escaped inside a code span, so only harmless text goes into one.
            return f"`{text}`" if re.fullmatch(r"\w[\w ./:=-]*", text) else _escaped(text)
        case doc.Noted(text, note):
            return f"{_escaped(text)} ({_cell(note)})"
        case doc.Bar():
            return _escaped(f"{cell.label} ({cell.interval_label})" if cell.interval_label else cell.label)
    return _escaped(cell)


def _escaped(text: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", one_line(text).strip()))
