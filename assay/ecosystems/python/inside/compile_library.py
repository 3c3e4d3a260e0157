"""Write byte code for the standard library under another root, as the library itself is read-only."""

import contextlib
import importlib.util
import os
import py_compile
import sys

UNUSED = ("test", "tests", "idlelib", "turtledemo", "site-packages", "__pycache__")


def main(output: str) -> None:
    for folder, children, names in os.walk(os.path.dirname(os.__file__)):
        children[:] = [child for child in children if child not in UNUSED]
        for name in names:
            if name.endswith(".py"):
                source = os.path.join(folder, name)
                target = os.path.relpath(importlib.util.cache_from_source(source), sys.prefix)
                with contextlib.suppress(py_compile.PyCompileError):
                    py_compile.compile(source, os.path.join(output, target), doraise=True)


if __name__ == "__main__":
    main(sys.argv[1])
