"""The output formats. Each one's library is imported only when it is asked for."""

from collections.abc import Callable
from typing import Literal, get_args

from assay.errors import InputError
from assay.records.base import Stored
from assay.reports.document import Document

Format = Literal["text", "json", "markdown", "html"]
FORMATS: tuple[Format, ...] = get_args(Format)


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
