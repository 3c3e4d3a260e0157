"""The formats of a report, and a default. They are here so that `assay --help` need load no library."""

from typing import Literal, get_args

Format = Literal["text", "json", "markdown", "html", "csv"]
FORMATS: tuple[Format, ...] = get_args(Format)
WIDER_SECONDS = 60  # a solve's budget for tests beyond the graded ones
