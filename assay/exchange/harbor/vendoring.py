"""The few modules of Assay that an exported task runs, copied with whatever they import."""

import ast
import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib import metadata
from pathlib import Path

_SOURCE = Path(__file__).parents[3]


def name_of(function: Callable[..., object]) -> str:
    """In the form that `pkgutil.resolve_name` reads."""
    return f"{function.__module__}:{function.__qualname__}"


def sources(modules: Iterable[str]) -> dict[str, bytes]:
    """By path. A package's `__init__.py` comes only if names are imported from it, as most import a lot."""
    paths = filter(None, map(_path, _imported(modules)))
    return {path.relative_to(_SOURCE).as_posix(): path.read_bytes() for path in sorted(paths)}


def requirements(modules: Iterable[str]) -> list[str]:
    """The libraries that they need, at the versions that run here."""
    libraries = {name.partition(".")[0] for name in _imported(modules)} - {"assay", *sys.stdlib_module_names}
    return sorted(map(_pinned, libraries))


def _imported(modules: Iterable[str]) -> set[str]:
    seen, waiting = set(), list(modules)
    while waiting:
        if (module := waiting.pop()) not in seen:
            seen.add(module)
            waiting += _imports(module)
    return seen


@functools.cache
def _imports(module: str) -> tuple[str, ...]:
    path = _path(module)
    return tuple(_named_in(ast.parse(path.read_bytes()))) if path else ()


def _named_in(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom(module=str(module)):
            yield from (f"{module}.{a.name}" if _path(f"{module}.{a.name}") else module for a in node.names)
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            pass
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _named_in(child)


def _path(module: str) -> Path | None:
    # On some file systems a class such as `Report` would otherwise pass for the module `report`.
    if module.partition(".")[0] != "assay" or not module.islower():
        return None
    stem = _SOURCE.joinpath(*module.split("."))
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)


@functools.cache
def _pinned(library: str) -> str:
    distribution = metadata.packages_distributions()[library][0]
    return f"{distribution}=={metadata.version(distribution)}"
