"""Text that a repository or a tool wrote, made safe to show."""

import re

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
# Controls but tab and newline; line separators and the marks that reorder text; lone surrogates.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """Drop colours, and spell out whatever else a terminal would obey. Tabs and newlines stay."""
    return _UNSAFE.sub(_spelled, _COLOURS.sub("", text.replace("\r\n", "\n")))


def one_line(text: str) -> str:
    """As `printable`, for places where a newline would let the text pose as a line of the report."""
    return printable(text).replace("\n", " ").replace("\t", " ")


def _spelled(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:  # stands for a byte that was not UTF-8
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
