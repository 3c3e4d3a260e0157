"""compile_packages.py VENV PORT: write byte code for every package, reusing what the relay has kept.

The environment is read-only, so nothing compiled at import would be kept. Compiling at import would also
warn of old escapes, which `filterwarnings = error` makes fatal.

Other environments use what this shares, so it first runs before any package's code, then ends the sharing.
A later run compiles what has been installed since.
"""

import contextlib
import csv
import glob
import hashlib
import http.client
import importlib.util
import marshal
import os
import py_compile
import re
import sys
from typing import Dict, List, Optional

SOURCE_TIME = 1_000_000_000  # byte code is valid for one source time, so all sources get the same
# pytest brings Pygments into every environment, and uses two of its lexers. The others would be most of the
# work. In its newer releases they compile without a warning, so they are left until they are imported.
NEW_PYGMENTS = re.compile(r"pygments-2\.(19|[2-9]\d)\.")
RARE_LEXER = re.compile(r"pygments/lexers/(?!(__init__|_mapping|python|diff)\.py)")


def ask(port: int, method: str, path: str, body: Optional[bytes] = None) -> bytes:
    """An exported image is built with no relay."""
    relay = http.client.HTTPConnection("127.0.0.1", port)
    with contextlib.suppress(ConnectionRefusedError), contextlib.closing(relay):
        relay.request(method, path, body)
        response = relay.getresponse()
        if response.status == 200:
            return response.read()
    return b""


def compiled(sources: List[str]) -> Dict[str, bytes]:
    found = {}
    for source in sources:
        with contextlib.suppress(py_compile.PyCompileError):
            target = importlib.util.cache_from_source(source)
            py_compile.compile(source, target, doraise=True)
            with open(target, "rb") as file:
                found[target] = file.read()
    return found


def compile_package(rows: List[List[str]], site: str, port: int) -> None:
    names = sorted(row[0] for row in rows if row and row[0].endswith(".py") and "/tests/" not in row[0])
    sources = [path for path in (os.path.join(site, name) for name in names) if os.path.isfile(path)]
    if all(os.path.getmtime(source) == SOURCE_TIME for source in sources):
        return
    key = hashlib.sha256(repr(sources).encode())
    for source in sources:
        os.utime(source, (SOURCE_TIME, SOURCE_TIME))
        with open(source, "rb") as file:
            key.update(hashlib.sha256(file.read()).digest())
    path = "/shared/" + key.hexdigest()
    stored = ask(port, "GET", path)
    if not stored:
        ask(port, "PUT", path, marshal.dumps(compiled(sources)))
        return
    for target, code in marshal.loads(stored).items():
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(target, "wb") as output:
            output.write(code)


def main(venv: str, port: int) -> None:
    site = os.path.join(venv, "lib", "python{}.{}".format(*sys.version_info), "site-packages")
    for record in glob.glob(os.path.join(site, "*.dist-info", "RECORD")):
        with open(record, encoding="utf-8", newline="") as file:
            rows = list(csv.reader(file))
        if NEW_PYGMENTS.match(os.path.basename(os.path.dirname(record))):
            rows = [row for row in rows if row and not RARE_LEXER.match(row[0])]
        compile_package(rows, site, port)
    ask(port, "POST", "/seal")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
