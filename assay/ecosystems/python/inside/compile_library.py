"""Write byte code for the standard library under another root, as the library itself is read-only."""

import contextlib
import importlib.util
import os
import py_compile
import struct
import sys

UNUSED = ("test", "tests", "idlelib", "turtledemo", "site-packages", "__pycache__")
STAMP_AT = 8 if sys.version_info >= (3, 7) else 4  # where a header has its source's time and size
ROUNDED_SECONDS = 5


def is_mended(source: str, target: str) -> bool:
    """Packages bring byte code, but much of it names a time that is a second off its source's."""
    try:
        with open(importlib.util.cache_from_source(source), "rb") as file:
            shipped = bytearray(file.read())
        seconds, size = struct.unpack_from("<LL", shipped, STAMP_AT)
    except (OSError, struct.error):
        return False
    status = os.stat(source)
    is_timed = shipped[:STAMP_AT] == importlib.util.MAGIC_NUMBER.ljust(STAMP_AT, b"\0")
    # A file that was patched as it was installed has a later time.
    if not is_timed or size != status.st_size or abs(seconds - status.st_mtime) > ROUNDED_SECONDS:
        return False
    if seconds != int(status.st_mtime):
        struct.pack_into("<L", shipped, STAMP_AT, int(status.st_mtime))
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(target, "wb") as output:
            output.write(shipped)
    return True


def main(output: str) -> None:
    for folder, children, names in os.walk(os.path.dirname(os.__file__)):
        children[:] = [child for child in children if child not in UNUSED]
        for source in (os.path.join(folder, name) for name in names if name.endswith(".py")):
            target = os.path.join(
                output, os.path.relpath(importlib.util.cache_from_source(source), sys.prefix)
            )
            if not is_mended(source, target):
                with contextlib.suppress(py_compile.PyCompileError):
                    py_compile.compile(source, target, doraise=True)


if __name__ == "__main__":
    main(sys.argv[1])
