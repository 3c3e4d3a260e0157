"""Install a wheel so that its code is imported from the work tree that it was built from.

Old back ends cannot make editable installs, but all can make a wheel. Matching its files against the tree
shows where the import roots are and what the build generated.
"""

import collections
import os
import re
import zipfile
from typing import Dict, List, Set, Tuple

SCRIPT = """#!{python}
import sys
from {module} import {name}
if __name__ == "__main__":
    sys.exit({function}())
"""
STARTER = """#!{python}
with open({source!r}, "rb") as _source:
    _code = compile(_source.read(), {source!r}, "exec")
exec(_code)
"""
# Generated files that depend only on what the reuse key covers.
REUSABLE = re.compile(r"(^|/)_*(scm_|git_)?version_*\.pyi?$|\.so(\.\d+)*$")
NATIVE_SOURCE = re.compile(r"\.(h|hpp|c|cpp)$")  # the same, as they are made with the extensions


def write(path: str, content: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if os.path.islink(path):
        os.unlink(path)
    with open(path, "wb") as file:
        file.write(content)
    os.chmod(path, 0o755)


def sources(project: str) -> Set[str]:
    """Taken before the build, which leaves copies about."""
    return {os.path.join(folder, name) for folder, _, names in os.walk(project) for name in names}


def install(wheel: str, tracked: Set[str], project: str, venv: str, site: str) -> Tuple[List[str], bool]:
    """Returns the files written to the work tree, and whether other trees may reuse this install."""
    with zipfile.ZipFile(wheel) as archive:
        contents = {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}
    code, reusable = {}, True
    for name, content in contents.items():
        top, _, rest = name.partition("/")
        kind, _, inner = rest.partition("/")
        if top.endswith(".dist-info") or (name.endswith(".pth") and not rest):
            write(os.path.join(site, name), content)
            if rest == "entry_points.txt":
                write_scripts(content.decode("utf-8"), venv)
        elif not top.endswith(".data") or kind in ("purelib", "platlib"):
            code[inner if top.endswith(".data") else name] = content
        elif kind == "scripts":
            reusable &= write_script(os.path.join(venv, "bin", inner), content, tracked, python_of(venv))
        elif kind == "data":
            write(os.path.join(venv, inner), content)
    generated, linked = link(code, tracked, project, site)
    return generated, reusable and linked


def write_script(path: str, content: bytes, tracked: Set[str], python: str) -> bool:
    """Whether it only starts its source in the work tree, and so serves any tree that has that file."""
    body = content.partition(b"\n")[2]
    named = sorted(each for each in tracked if os.path.basename(each) == os.path.basename(path))
    same = [each for each in named if read(each).partition(b"\n")[2] == body]
    if content.startswith(b"#!python") and len(same) == 1:
        write(path, STARTER.format(python=python, source=same[0]).encode("utf-8"))
        return True
    write(path, re.sub(b"^#!python.*", b"#!" + python.encode(), content))
    return False


def link(code: Dict[str, bytes], tracked: Set[str], project: str, site: str) -> Tuple[List[str], bool]:
    roots = import_roots(code, tracked)
    fallback = min(roots.values()) if roots else project
    generated, reusable = [], True
    for name, content in code.items():
        root = roots.get(name.split("/")[0]) or (fallback if REUSABLE.search(name) else None)
        if root is None:  # renamed or generated whole, so only this copy will do
            write(os.path.join(site, name), content)
            reusable = False
            continue
        path = os.path.join(root, name)
        if path not in tracked or (REUSABLE.search(name) and read(path) != content):
            write(path, content)
            generated.append(path)
            from_python = re.sub(r"(\.[\w-]+)?\.so$", ".py", path) in tracked - {path}
            reusable = (
                reusable and bool(REUSABLE.search(name) or NATIVE_SOURCE.search(name)) and not from_python
            )
    with open(os.path.join(site, "assay-work-tree.pth"), "a") as paths:
        paths.write("".join(root + "\n" for root in sorted({fallback, *roots.values()})))
    return generated, reusable


def import_roots(code: Dict[str, bytes], tracked: Set[str]) -> Dict[str, str]:
    """For each top-level name in the wheel, the folder in which most of its modules are found unchanged."""
    by_name = collections.defaultdict(list)
    for path in sorted(tracked):
        by_name[os.path.basename(path)].append(path)
    votes: Dict[str, "collections.Counter[str]"] = collections.defaultdict(collections.Counter)
    for name, content in code.items():
        for path in by_name[os.path.basename(name)] if name.endswith(".py") else ():
            if path.endswith("/" + name) and read(path) == content:
                votes[name.split("/")[0]][path[: -len(name) - 1]] += 1
    return {top: min(counts, key=lambda root: (-counts[root], len(root))) for top, counts in votes.items()}


def read(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read()


def python_of(venv: str) -> str:
    return os.path.join(venv, "bin", "python")


def write_scripts(entry_points: str, venv: str) -> None:
    # An old setuptools copies the text of a setup.py as it stands, however that is indented.
    lines = "\n".join(line.strip() for line in entry_points.splitlines())
    for section in re.findall(r"(?ms)^\[ *(?:console|gui)_scripts *\]$(.*?)(?=^\[|\Z)", lines):
        for name, target in re.findall(r"(?m)^([^#;=\s][^=\n]*?)[ \t]*=[ \t]*(.*\S)", section):
            module, _, function = target.split("[")[0].replace(" ", "").partition(":")
            imported = function.split(".")[0]
            script = SCRIPT.format(python=python_of(venv), module=module, name=imported, function=function)
            write(os.path.join(venv, "bin", name), script.encode("utf-8"))
