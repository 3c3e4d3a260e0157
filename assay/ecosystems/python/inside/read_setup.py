"""Run setup.py as far as its call to `setup()`, and write down the arguments and the files it opened.

Nothing is installed yet, so whatever the project's files cannot import gets a stand-in.
"""

import builtins
import io
import json
import os
import runpy
import sys
from typing import Any, Dict, Iterator

WANTED = ("name", "install_requires", "extras_require", "tests_require", "setup_requires", "dependency_links")
ALWAYS_STOOD_IN = ("setuptools", "distutils", "pkg_resources")
USUAL_LEVEL = -1 if sys.version_info[0] == 2 else 0  # Python 2 also looks beside the importer
real_import = builtins.__import__


class StandIn(type):
    """A class, so that it can be inherited from, that also answers to most other uses."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return {"setup": record, "parse_requirements": lines_of, "__version__": "999"}.get(name) or stand_in()

    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        return stand_in()

    def __iter__(cls) -> Iterator[Any]:
        return iter(())

    def __getitem__(cls, key: Any) -> Any:
        return stand_in()

    def __add__(cls, other: Any) -> Any:
        return other

    def __lt__(cls, other: Any) -> bool:
        return False

    __radd__ = __add__
    __gt__ = __le__ = __ge__ = __lt__


def stand_in() -> Any:
    return StandIn("StandIn", (), {})


def lines_of(text: Any, **_: Any) -> Any:
    return text.splitlines() if isinstance(text, str) else list(text)


def lenient_import(
    name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = USUAL_LEVEL
) -> Any:
    importer = os.path.abspath((globals or {}).get("__file__") or "/")
    if not importer.startswith(os.getcwd()):
        return real_import(name, globals, locals, fromlist, level)
    if level <= 0 and name.split(".")[0] in ALWAYS_STOOD_IN:
        return stand_in()
    try:
        return real_import(name, globals, locals, fromlist, level)
    except Exception:  # noqa: BLE001 - a module can fail in any way once it is given stand-ins
        return stand_in()


def record(**arguments: Any) -> None:
    def plain(value: Any) -> Any:
        iterable = isinstance(value, (set, frozenset)) or type(value).__name__ in (
            "map",
            "filter",
            "generator",
        )
        return sorted(map(str, value)) if iterable else None

    for module in list(sys.modules.values()) if sys.version_info[0] == 2 else ():
        path = str(getattr(module, "__file__", "")).rstrip("c")
        if os.path.isfile(path):
            open(path).close()
    found: Dict[str, Any] = {key: arguments.get(key) for key in WANTED}
    with open(OUTPUT, "w") as output:
        json.dump(found, output, default=plain, skipkeys=True)
    os._exit(0)


def list_opened_files(output: str) -> None:
    """As they are opened, since the script may end in any way."""
    listing = os.open(output, os.O_WRONLY | os.O_CREAT)

    def note(path: Any) -> None:
        if isinstance(path, (str, bytes, os.PathLike)):
            os.write(listing, os.fsencode(os.path.abspath(path)) + b"\0")

    def noting(function: Any, position: int) -> Any:
        def call(*arguments: Any, **keywords: Any) -> Any:
            note(arguments[position] if arguments else keywords.get("file"))
            return function(*arguments, **keywords)

        return call

    if hasattr(sys, "addaudithook"):
        sys.addaudithook(lambda event, arguments: note(arguments[0]) if event == "open" else None)
        return
    # Before Python 3.8. Python 2 imports through no hook, so `record` also names the modules' files.
    builtins.open, io.open = noting(builtins.open, 0), noting(io.open, 0)
    if sys.version_info[0] > 2:
        from importlib.machinery import SourceFileLoader

        SourceFileLoader.get_data = noting(SourceFileLoader.get_data, 1)  # type: ignore[method-assign]
    else:
        builtins.execfile = noting(builtins.execfile, 0)  # type: ignore[attr-defined]


if __name__ == "__main__":
    OUTPUT = sys.argv[1]
    list_opened_files(sys.argv[2])
    sys.argv = ["setup.py", "egg_info"]
    sys.path[0] = os.getcwd()
    builtins.__import__ = lenient_import
    runpy.run_path("setup.py", run_name="__main__")
