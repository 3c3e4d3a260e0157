"""Choosing a back end, and clearing up after commands that were killed. Back ends load on demand."""

import contextlib
import io
import logging
import textwrap
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

from assay.cache import Cache
from assay.errors import InputError, SandboxError
from assay.sandbox.protocol import PROBE, AbsentError, Job, Sandbox

USED_DOCKER = "docker"  # a mark in a command's scratch folder, so that others need not look for an engine


def _docker(cache: Cache) -> AbstractContextManager[Sandbox]:
    from assay.sandbox.docker.backend import open_docker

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
    faults: dict[str, SandboxError] = {}
    for name in sorted(BACKENDS, key=lambda name: name != prefer) if kind == "auto" else [kind]:
        with contextlib.ExitStack() as stack:
            try:
                sandbox = stack.enter_context(BACKENDS[name](cache))
                if kind == "auto" and name == "docker":  # an engine that answers may still start nothing
                    prove(sandbox)
            except SandboxError as error:
                faults[name] = error
                continue
            for other, fault in faults.items():
                if not isinstance(fault, AbsentError):
                    logging.getLogger("assay").warning("Warning: using %s, not %s. %s", name, other, fault)
            yield sandbox
            return
    complaints = "\n".join(f"{name}: {fault}" for name, fault in faults.items())
    raise SandboxError(f"No sandbox can be used.\n{textwrap.indent(complaints, '  ')}")


def prove(sandbox: Sandbox) -> None:
    """Raise unless a trial job runs."""
    finished = sandbox.run(Job("touch file", PROBE), io.BytesIO())
    if not finished.succeeded:
        raise SandboxError(f"A trial job failed: {finished.ceiling or finished.log.strip()[-300:]}")


def clear_remains(cache: Cache) -> None:
    for owner in cache.others():
        if cache.is_running(owner):
            continue
        from assay.sandbox.bwrap import clear_cgroups

        clear_cgroups(cache, owner)
        if (cache.root / "scratch" / owner / USED_DOCKER).exists():
            from assay.sandbox.docker.engine import connect, engine_faults, remove_owned

            # If the engine is down, the next command that reaches it removes them.
            with contextlib.suppress(SandboxError), engine_faults(), contextlib.closing(connect()) as client:
                remove_owned(client, owner)
        cache.forget(owner)
