"""The formats of a report. They are here so that `assay --help` can list them without loading any library."""

from typing import Literal, get_args

Format = Literal["text", "json", "markdown", "html", "csv"]
FORMATS: tuple[Format, ...] = get_args(Format)
