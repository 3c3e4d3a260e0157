"""A running bubblewrap sandbox: its streams, and a safe way to end it."""

import contextlib
import json
import os
import selectors
import signal
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass

from assay.errors import SandboxError
from assay.records.sandbox import Ceiling
from assay.sandbox import cgroups, driver, rlimits
from assay.sandbox.supervisor import STDERR, STDOUT


@dataclass(frozen=True)
class Process:
    process: subprocess.Popen[bytes]
    pid: int  # of the sandbox's process 1, as the host sees it
    handle: int  # a descriptor for that process, which cannot come to mean another one as an id can
    ceilings: cgroups.ControlGroup | rlimits.Polled

    def send(self, data: bytes) -> None:
        assert self.process.stdin
        view = memoryview(data)
        while view:
            view = view[os.write(self.process.stdin.fileno(), view) :]

    def chunks(self) -> Iterator[tuple[int, bytes]]:
        assert self.process.stdout
        assert self.process.stderr
        with selectors.DefaultSelector() as selector:
            selector.register(self.process.stdout, selectors.EVENT_READ, STDOUT)
            selector.register(self.process.stderr, selectors.EVENT_READ, STDERR)
            while selector.get_map():
                for key, _ in selector.select():
                    if chunk := os.read(key.fd, 1 << 16):
                        yield key.data, chunk
                    else:
                        selector.unregister(key.fileobj)

    def breached(self) -> Ceiling | None:
        return self.ceilings.breached()

    def time_up(self) -> None:
        with contextlib.suppress(OSError):
            signal.pidfd_send_signal(self.handle, driver.TIME_UP)

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            signal.pidfd_send_signal(self.handle, signal.SIGKILL)  # the namespace dies with it

    def wait(self) -> int:
        code = self.process.wait()
        return code if code >= 0 else 128 - code


@contextlib.contextmanager
def launch(
    arguments: list[str], script: str, ceilings: cgroups.ControlGroup | rlimits.Polled
) -> Iterator[Process]:
    reader, writer = os.pipe()
    with contextlib.ExitStack() as stack:
        info = stack.enter_context(open(reader, "rb"))
        try:
            process = subprocess.Popen(
                [*arguments, "--info-fd", str(writer), "sh", "-c", script],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[writer],
                env={},
                start_new_session=True,
            )
        finally:
            os.close(writer)
        stack.enter_context(process)
        stack.callback(process.kill)
        try:
            pid = json.load(info)["child-pid"]
            handle = os.pidfd_open(pid)
        except (ValueError, ProcessLookupError):
            raise SandboxError(process.communicate()[1].decode(errors="replace").strip()) from None
        stack.callback(os.close, handle)
        box = Process(process, pid, handle, ceilings)
        stack.callback(box.kill)
        yield box
