"""Choosing a back end, and clearing up after commands that were killed. Back ends load on demand."""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from assay.cache import Cache
from assay.errors import InputError, SandboxError
from assay.sandbox.protocol import Sandbox

USED_DOCKER = "docker"  # a mark in a command's scratch folder, so that others need not look for an engine


def _docker(cache: Cache) -> AbstractContextManager[Sandbox]:
    from assay.sandbox.docker_backend import open_docker

    return open_docker(cache)


def _bwrap(cache: Cache) -> AbstractContextManager[Sandbox]:
    from assay.sandbox.bwrap import Bubblewrap

    return contextlib.nullcontext(Bubblewrap(cache))


# In the order that `auto` tries them.
BACKENDS: dict[str, Callable[[Cache], AbstractContextManager[Sandbox]]] = {"docker": _docker, "bwrap": _bwrap}


@contextlib.contextmanager
def open_sandbox(cache: Cache, kind: str = "auto", prefer: str | None = None) -> Iterator[Sandbox]:
    if kind != "auto" and kind not in BACKENDS:
        raise InputError(f"There is no sandbox {kind!r}.", f"Choose from auto, {', '.join(BACKENDS)}.")
    clear_remains(cache)
    complaints = []
    with contextlib.ExitStack() as stack:
        for name in sorted(BACKENDS, key=lambda name: name != prefer) if kind == "auto" else [kind]:
            try:
                sandbox = stack.enter_context(BACKENDS[name](cache))
            except SandboxError as error:
                complaints.append(f"{name}: {error}")
            else:
                yield sandbox
                return
    raise SandboxError(
        "\n  ".join(["No sandbox can be used.", *complaints]),
        "Start a Docker engine, or allow unprivileged user namespaces for bubblewrap; see `assay doctor`.",
    )


def clear_remains(cache: Cache) -> None:
    for owner in cache.others():
        if cache.is_running(owner):
            continue
        from assay.sandbox.bwrap import clear_cgroups

        clear_cgroups(cache, owner)
        if (cache.root / "scratch" / owner / USED_DOCKER).exists():
            from assay.sandbox.docker_engine import connect, engine_faults, remove_owned

            # If the engine is down, the next command that reaches it removes them.
            with contextlib.suppress(SandboxError), engine_faults(), contextlib.closing(connect()) as client:
                remove_owned(client, owner)
        cache.forget(owner)
