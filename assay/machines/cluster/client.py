"""Reaching the scheduler. TLS settings and time limits are Dask's own, from its files and variables."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import distributed

from assay.errors import AssayError, InputError
from assay.jobs.progress import Progress

_ADDRESS = re.compile(r"((?P<scheme>\w+)://)?(?P<host>\[[\w:.%]+\]|[\w.-]+):\d{1,5}")
_LOOPBACK = re.compile(r"localhost|127\.[\d.]+|\[::1\]")
_TLS_SETTINGS = "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, ...__TLS__CLIENT__CERT and ...__TLS__CLIENT__KEY"


@contextmanager
def open_client(address: str, progress: Progress) -> Iterator[Any]:
    parts = _ADDRESS.fullmatch(address)
    if parts is None:
        raise InputError(
            f"--scheduler {address!r} is not an address.",
            "Give the one that `dask scheduler` prints, such as tls://10.0.0.5:8786.",
        )
    connect: Any = distributed.Client
    try:
        client = connect(address, name="assay", set_as_default=False, direct_to_workers=False)
    except (OSError, RuntimeError, TypeError, ValueError, AssertionError) as error:
        # Dask raises the others for a scheme or TLS settings that it cannot use.
        kind = AssayError if isinstance(error, OSError) else InputError
        raise kind(
            f"The scheduler at {address} cannot be reached: {error.__cause__ or error}",
            "Check that `dask scheduler` is running there. "
            f"For TLS, give a tls:// address and set {_TLS_SETTINGS}.",
        ) from None
    try:
        if not client.scheduler.address.startswith(("tls:", "wss:")) and not _LOOPBACK.fullmatch(
            parts["host"]
        ):
            progress.note(
                f"Warning: {address} does not use TLS. Whoever can reach it can read your code, "
                "and run programs on the workers and on this machine."
            )
        yield client
    finally:
        client.close()
