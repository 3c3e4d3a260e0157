"""Reaching the scheduler. TLS settings and time limits are Dask's own, from its files and variables."""

import ipaddress
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
import distributed

from assay.errors import AssayError, InputError
from assay.progress import Progress

_ADDRESS = re.compile(r"((?P<scheme>\w+)://)?(?P<host>\[[\w:.%]+\]|[\w.-]+):\d{1,5}")
_TLS_SETTINGS = "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, ...__TLS__CLIENT__CERT and ...__TLS__CLIENT__KEY"


@contextmanager
def open_client(address: str, progress: Progress) -> Iterator[Any]:
    check_address(address)
    progress.stage("Reaching the scheduler")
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
        yield client
    finally:
        client.close()


def check_address(address: str) -> None:
    """Before connecting: whatever answers at a plain address can run programs on this machine."""
    parts = _ADDRESS.fullmatch(address)
    if parts is None:
        raise InputError(
            f"--scheduler {address!r} is not an address.",
            "Give the one that `dask scheduler` prints, such as tls://10.0.0.5:8786.",
        )
    scheme = parts["scheme"] or dask.config.get("distributed.comm.default-scheme")
    if scheme not in ("tls", "wss") and not _is_loopback(parts["host"]):
        raise InputError(
            f"{address} is on another host and does not use TLS. Whoever can reach it could read your code, "
            "and run programs on the workers and on this machine.",
            f"Start the scheduler with `--protocol tls`, give its tls:// address, and set {_TLS_SETTINGS}. "
            "docs/cluster.md has the steps.",
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
