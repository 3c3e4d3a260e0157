"""An image build's network: that of an offline job, whose forwarder leads to a proxy outside."""

import contextlib
import json
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from assay.errors import SandboxError
from assay.records.sandbox import Limits
from assay.sandbox.archives import pack
from assay.sandbox.network.channel import Serve, demultiplex, forwarder
from assay.sandbox.protocol import WORK, Archive, Finished, Job

PROXY = "127.0.0.1:13128"
NAME_THE_NETWORK = "readlink /proc/self/ns/net"
LIMITS = Limits(seconds=24 * 3600, memory_mb=1024, cpus=1, processes=32, disk_mb=8, output_mb=1)

Run = Callable[[Job, Callable[[str], None]], Finished]  # it tells the callback the container's id


@dataclass(frozen=True)
class Network:
    container: str
    name: str  # the kernel's, for its namespace


@contextlib.contextmanager
def relayed_network(run: Run, serve: Serve) -> Iterator[Network]:
    ours, theirs = socket.socketpair()
    stop, containers = threading.Event(), list[str]()
    job = Job(
        f"{{ perl forward.pl {PROXY} && {NAME_THE_NETWORK} >&4; }} | cat",  # `cat` waits for the forwarder
        LIMITS,
        inputs=(Archive(WORK, pack({"forward.pl": forwarder()})),),
        channel=theirs,
        stop=stop,
    )

    def hold() -> Finished:
        try:
            return run(job, containers.append)
        finally:
            theirs.shutdown(socket.SHUT_RDWR)

    with ours, theirs, ThreadPoolExecutor(1) as pool:
        held = pool.submit(hold)
        try:
            with ours.makefile("rb", buffering=0) as stream:
                name = stream.readline(100).decode(errors="replace").strip()
            if not name.startswith("net:"):
                raise SandboxError(f"An image build's forwarder did not start: {held.result().log[-500:]}")
            threading.Thread(target=demultiplex, args=(ours, serve), daemon=True).start()
            yield Network(containers[0], name)
        finally:
            stop.set()
            with contextlib.suppress(OSError):  # the job may be waiting to write
                ours.shutdown(socket.SHUT_RDWR)


def podman_options(process: int) -> dict[str, str]:
    """Podman passes over Docker's `networkmode`, and would use the host's network."""
    return {"nsoptions": json.dumps([{"Name": "network", "Path": f"/proc/{process}/ns/net"}])}
