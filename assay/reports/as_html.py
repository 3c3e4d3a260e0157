"""A document as one HTML page that needs nothing else, and whose policy forbids it to load anything."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

import jinja2
from markupsafe import Markup, escape

from assay.reports.document import DataTable, Document, Grid, Noted, Number, one_line, printable

_LONGEST_WORD = 32  # that a phone's line can hold
_PHONE_COLUMNS = 5


def as_html(document: Document) -> str:
    has_grid = any(isinstance(block, Grid) for section in document.sections for block in section.blocks)
    if has_grid:
        return html_page("page.html", ["page.css", "grid.css"], "grid.js", document=document)
    return html_page("page.html", ["page.css"], None, document=document)


def html_page(template: str, styles: list[str], script_file: str | None, **values: object) -> str:
    style, script = "".join(map(_asset, styles)), _asset(script_file) if script_file else ""
    fingerprint = b64encode(sha256(script.encode()).digest()).decode()
    page = _templates().get_template(template)
    return page.render(style=Markup(style), script=Markup(script), fingerprint=fingerprint, **values)


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.filters["fits_a_phone"] = _fits_a_phone
    templates.filters["whole_words"] = _whole_words
    templates.filters["verbatim"] = lambda text: escape(printable(text))
    templates.filters["css_percent"] = lambda share: f"{share * 100:.2f}%"
    return templates


def _shown(value: object) -> object:
    return one_line(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _whole_words(text: str) -> Markup:
    """A browser would break a name at any hyphen. Only a word that no phone could show may be broken."""

    def drawn(word: str) -> Markup:
        if len(word) > _LONGEST_WORD:
            return Markup('<span class="long">{}</span>').format(word)
        return (
            Markup('<span class="whole">{}</span>').format(word)
            if re.search(r"\w-\w", word)
            else escape(word)
        )

    return Markup(" ").join(map(drawn, one_line(text).split(" ")))


def _fits_a_phone(table: DataTable) -> bool:
    """Otherwise each row becomes a card there."""
    first, *titles = (column.text if isinstance(column, Number) else column for column in table.columns)
    if len(table.columns) > _PHONE_COLUMNS or not all(isinstance(each, Number) for each in table.columns[1:]):
        return False
    names = (row[0].text if isinstance(row[0], Noted) else row[0] for row in table.rows)
    labels = " ".join([first, *(name for name in names if isinstance(name, str))])
    # A column of figures with notes needs the room of about ten letters.
    least = 10 if any(isinstance(cell, Noted) for row in table.rows for cell in row[1:]) else 5
    return sum(max(least, *map(len, text.split(" "))) for text in (labels, *titles)) <= _LONGEST_WORD + 6
