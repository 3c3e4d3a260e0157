"""A document as one HTML page that needs nothing else, and whose policy forbids it to load anything."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

import jinja2
from markupsafe import Markup

from assay.reports.document import Document, Grid, one_line


def as_html(document: Document) -> str:
    has_grid = any(isinstance(block, Grid) for section in document.sections for block in section.blocks)
    style = _asset("page.css") + (_asset("grid.css") if has_grid else "")
    script = _asset("grid.js") if has_grid else ""
    fingerprint = b64encode(sha256(script.encode()).digest()).decode()
    page = _templates().get_template("page.html")
    return page.render(document=document, style=Markup(style), script=Markup(script), fingerprint=fingerprint)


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
    templates.filters["css_percent"] = lambda share: f"{share * 100:.2f}%"
    return templates


def _shown(value: object) -> object:
    return one_line(value) if isinstance(value, str) and not isinstance(value, Markup) else value
