"""A document as one HTML page that needs nothing else, and whose policy forbids it to load anything."""

from functools import cache
from importlib.resources import files

import jinja2
from markupsafe import Markup

from assay.reports.document import Document
from assay.reports.untrusted import printable


def as_html(document: Document) -> str:
    return _templates().get_template("page.html").render(document=document, style=Markup(_asset("page.css")))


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
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
