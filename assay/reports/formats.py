"""The output formats. Each one's library is imported only when it is asked for."""

from collections.abc import Callable

from assay.errors import InputError
from assay.records.base import Stored
from assay.records.formats import FORMATS, Format
from assay.reports.document import Document


def render(record: Stored, compose: Callable[[], Document], format: Format) -> str:
    match format:
        case "json":
            return record.to_json()
        case "text":
            from assay.reports.as_text import as_text

            return as_text(compose())
        case "markdown":
            from assay.reports.as_markdown import as_markdown

            return as_markdown(compose())
        case "html":
            from assay.reports.as_html import as_html

            return as_html(compose())
    raise InputError(f"There is no report format {format!r}.", f"Choose from {', '.join(FORMATS)}.")
