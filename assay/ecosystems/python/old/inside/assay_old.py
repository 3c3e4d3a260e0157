"""What the backported scripts use, and Python 2.7 or 3.4 lacks. It runs on those as it is."""

import contextlib
import importlib
import os
import re
import sys
from itertools import chain  # noqa: F401

IS_TWO = sys.version_info[0] == 2
builtins = importlib.import_module("__builtin__" if IS_TWO else "builtins")
FileNotFoundError = getattr(builtins, "FileNotFoundError", EnvironmentError)
PathLike = str


@contextlib.contextmanager
def suppress(*errors):  # type: ignore[no-untyped-def]
    try:  # noqa: SIM105
        yield
    except errors:
        pass


def text(value):  # type: ignore[no-untyped-def]
    """`str`, which on Python 2 fails for a message that is not ASCII, or gives bytes that JSON refuses."""
    if not IS_TWO:
        return str(value)
    try:
        return builtins.unicode(value)
    except UnicodeError:
        return bytes(value).decode("utf-8", "replace")


def escape(path):  # type: ignore[no-untyped-def]
    return re.sub(r"([*?[])", r"[\1]", path)


def monotonic():  # type: ignore[no-untyped-def]
    return os.times()[4]


def makedirs(path, exist_ok=False):  # type: ignore[no-untyped-def]
    if not (exist_ok and os.path.isdir(path)):
        os.makedirs(path)


def fsencode(path):  # type: ignore[no-untyped-def]
    return (
        path if isinstance(path, bytes) else path.encode("utf-8", "strict" if IS_TWO else "surrogateescape")
    )
