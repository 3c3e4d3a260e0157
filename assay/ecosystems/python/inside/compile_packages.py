"""Write byte code for every installed package, reusing what earlier environments compiled.

The environment is read-only, so nothing compiled at import would be kept. Compiling at import would also
warn of old escapes, which `filterwarnings = error` makes fatal.
"""

import contextlib
import csv
import glob
import hashlib
import importlib.util
import marshal
import os
import py_compile
import sys
import sysconfig
import tempfile
from typing import Dict, List

SOURCE_TIME = 1_000_000_000  # byte code is valid for one source time, so all sources get the same


def compiled(sources: List[str]) -> Dict[str, bytes]:
    found = {}
    for source in sources:
        with contextlib.suppress(py_compile.PyCompileError):
            target = importlib.util.cache_from_source(source)
            py_compile.compile(source, target, doraise=True)
            with open(target, "rb") as file:
                found[target] = file.read()
    return found


def compile_package(rows: List[List[str]], site: str, store: str) -> None:
    rows = [row for row in rows if row and row[0].endswith(".py") and "/tests/" not in row[0]]
    sources = [path for path in (os.path.join(site, row[0]) for row in rows) if os.path.isfile(path)]
    for source in sources:
        os.utime(source, (SOURCE_TIME, SOURCE_TIME))
    stored = os.path.join(store, hashlib.sha256(repr((sys.version, sorted(rows))).encode()).hexdigest())
    if not os.path.exists(stored):
        with tempfile.NamedTemporaryFile(dir=store, delete=False) as partial:
            partial.write(marshal.dumps(compiled(sources)))
        os.replace(partial.name, stored)
        return
    with open(stored, "rb") as file:
        for target, code in marshal.loads(file.read()).items():
            os.makedirs(os.path.dirname(target), exist_ok=True)
            with open(target, "wb") as output:
                output.write(code)


def main(store: str) -> None:
    os.makedirs(store, exist_ok=True)
    site = sysconfig.get_paths()["purelib"]
    for record in glob.glob(os.path.join(site, "*.dist-info", "RECORD")):
        with open(record, encoding="utf-8", newline="") as file:
            compile_package(list(csv.reader(file)), site, store)


if __name__ == "__main__":
    main(sys.argv[1])
