"""Draws results that are already decided, as text, JSON, Markdown or one self-contained HTML page."""

from assay.records.formats import FORMATS, Format
from assay.reports.folders import report
from assay.reports.untrusted import printable
from assay.reports.yield_page import render_yield

__all__ = ["FORMATS", "Format", "printable", "render_yield", "report"]
