"""byte_code.py lay BUNDLE, or gather BUNDLE WORK OUTPUT: one run's byte code, for the commit's next.

A bundle holds, by source file, its text and what was compiled from that. So a file that has
changed gets nothing, whatever its time and size.
"""

import marshal
import os
import stat
import struct
import sys
import warnings

LARGEST_BYTES = 32 << 20
HEADER_BYTES = 16
TYPE_CHECKING = False  # importing `typing` would double the time that this takes to start
if TYPE_CHECKING:
    from typing import Dict, Iterator, Tuple

    # Each compiled file is cut at its source's time and size, which differ from one sandbox to the next.
    Bundle = Dict[str, Tuple[bytes, Dict[str, Tuple[bytes, bytes]]]]


def stamp(source: str) -> bytes:
    status = os.stat(source)
    return struct.pack("<LL", int(status.st_mtime), status.st_size)


def read(path: str) -> bytes:
    """Empty unless it is a plain file: a test may leave a pipe."""
    if not os.path.lexists(path) or not stat.S_ISREG(os.lstat(path).st_mode):
        return b""
    with open(path, "rb") as file:
        return file.read(LARGEST_BYTES)


def load(bundle: str) -> "Bundle":
    content = read(bundle)
    return marshal.loads(content) if content else {}


def lay(bundle: str) -> None:
    for source, (known, compiled) in load(bundle).items():
        if os.path.isfile(source) and read(source) == known:
            for path, (head, tail) in compiled.items():
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with open(path, "wb") as file:
                    file.write(head + stamp(source) + tail)


def compiled_files(work: str) -> "Iterator[Tuple[str, str]]":
    """Python's and pytest's own, each after its source. A plugin's may depend on more than the source."""
    for folder, _, names in os.walk(work):
        for name in names if os.path.basename(folder) == "__pycache__" else ():
            module, _, tags = name.partition("." + sys.implementation.cache_tag)
            if tags == ".pyc" or (tags.lower().startswith("-pytest") and tags.endswith(".pyc")):
                yield os.path.join(os.path.dirname(folder), module + ".py"), os.path.join(folder, name)


def is_quiet(source: str) -> bool:
    """A warning comes only when a file is compiled, and a test may look for it."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            compile(read(source), source, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, Warning):
            return False
    return True


def gather(bundle: str, work: str, output: str) -> None:
    """The bundle was touched as the run began."""
    given, began = load(bundle), os.stat(bundle).st_ctime_ns
    found: Bundle = {}
    room = LARGEST_BYTES // 2
    for source, path in compiled_files(work):
        if not os.path.isfile(source) or os.path.islink(source) or os.stat(source).st_ctime_ns > began:
            continue  # the run made it, or changed it
        head, cut, tail = read(path).partition(stamp(source))
        room -= len(tail) + os.path.getsize(source)
        if cut and len(head + cut) <= HEADER_BYTES and room > 0:
            own = read(source)
            if source in found or given.get(source, (None,))[0] == own or is_quiet(source):
                found.setdefault(source, (own, {}))[1][path] = head, tail
    with open(output + ".partial", "wb") as file:
        marshal.dump(found, file)
    os.rename(output + ".partial", output)


if __name__ == "__main__":
    if sys.argv[1] == "lay":
        lay(*sys.argv[2:])
    else:
        gather(*sys.argv[2:])
