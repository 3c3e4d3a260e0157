"""Draws results that are already decided, as text, JSON, CSV, Markdown or one self-contained HTML page."""

from assay.records.formats import FORMATS, Format
from assay.reports.document import printable
from assay.reports.render import render_yield, report

__all__ = ["FORMATS", "Format", "printable", "render_yield", "report"]
