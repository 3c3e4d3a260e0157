"""Feeds a started sandbox, reads it, and kills it at a ceiling. Both back ends share this."""

import contextlib
import select
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Protocol

from assay.cancellation import Cancellation
from assay.errors import DiskFullError, SandboxError
from assay.records.sandbox import Ceiling
from assay.sandbox import driver
from assay.sandbox.protocol import Archive, Finished, Job
from assay.sandbox.streams import Log, Reply

STDOUT, STDERR = 1, 2
MB = 1024 * 1024
POLL_SECONDS = 0.2
# The driver stops the command by itself. These cover a driver that is stuck.
START_GRACE_SECONDS = 30
COLLECT_GRACE_SECONDS = 600


class Box(Protocol):
    """A started sandbox, whose driver waits for its first line."""

    def send(self, data: bytes) -> None: ...

    def chunks(self) -> Iterator[tuple[int, bytes]]:
        """What it prints, by stream, until it ends."""

    def breached(self) -> Ceiling | None:
        """A ceiling seen from outside. Called while it runs, and once after `wait`."""

    def kill(self) -> None: ...

    def wait(self) -> int: ...


def supervise(
    start: Callable[[str], AbstractContextManager[Box]],
    job: Job,
    output: IO[bytes],
    cancellation: Cancellation,
) -> Finished:
    cancellation.check()
    marker = f".assay-{uuid.uuid4().hex}"
    inputs = driver.archives(job)
    with start(driver.script(job, inputs, marker)) as box, cancellation.stopping(box.kill):
        return _Supervisor(box, job, Reply(marker.encode(), job.channel, output)).run(inputs)


class _Supervisor:
    def __init__(self, box: Box, job: Job, reply: Reply) -> None:
        self._box, self._job, self._reply = box, job, reply
        self._log = Log()
        self._ended = threading.Event()
        self._killed_at: Ceiling | None = None
        self._started = time.monotonic()

    def run(self, inputs: tuple[Archive, ...]) -> Finished:
        threads = [threading.Thread(target=self._feed, args=(inputs,)), threading.Thread(target=self._watch)]
        for thread in threads:
            thread.start()
        try:
            oversize = self._read()
            driver_exit = self._box.wait()
        except BaseException:
            self._box.kill()
            raise
        finally:
            self._ended.set()
            for thread in threads:
                thread.join()
        return self._conclude(driver_exit, oversize)

    def _read(self) -> bool:
        oversize = False
        for stream, chunk in self._box.chunks():
            if stream == STDERR:
                self._log.feed(chunk)
                if self._log.size > self._job.limits.output_mb * MB:
                    self._kill(Ceiling.OUTPUT)
            elif not oversize:
                self._reply.feed(chunk)
                if oversize := self._reply.output_size > self._job.collect_mb * MB:
                    self._box.kill()
        return oversize

    def _feed(self, inputs: tuple[Archive, ...]) -> None:
        channel = self._job.channel
        # A sandbox that died early is reported from its status; a closed channel has nothing more to say.
        with contextlib.suppress(OSError, ValueError):
            self._box.send(driver.START)
            for archive in inputs:
                self._box.send(archive.content)
            while channel and not self._ended.is_set():
                if select.select([channel], [], [], 0.02)[0]:
                    if not (data := channel.recv(65536)):
                        return
                    self._box.send(data)

    def _watch(self) -> None:
        while not self._ended.wait(POLL_SECONDS):
            grace = START_GRACE_SECONDS if self._reply.status is None else COLLECT_GRACE_SECONDS
            overdue = time.monotonic() - self._started > self._job.limits.seconds + grace
            if overdue or (self._job.stop and self._job.stop.is_set()):
                self._kill(Ceiling.TIME)
            elif ceiling := self._box.breached():
                self._kill(ceiling)

    def _kill(self, ceiling: Ceiling) -> None:
        if self._killed_at is None:
            self._killed_at = ceiling
            self._box.kill()

    def _conclude(self, driver_exit: int, oversize: bool) -> Finished:
        seconds, log = time.monotonic() - self._started, self._log.text()
        status = self._reply.status or []
        exit_code = int(status[0]) if status and status[0].isdecimal() else None
        ceiling = self._killed_at or self._box.breached()
        ceiling = ceiling or next((known for known in Ceiling if known in status[1:]), None)
        if ceiling is None and exit_code in (124, 137) and seconds >= self._job.limits.seconds:
            ceiling = Ceiling.TIME
        if ceiling is None and exit_code is None and DiskFullError.shows_in(log):
            ceiling = Ceiling.DISK  # the inputs alone do not fit
        # The disk is then the real one. Even a success is void: installers skip what they cannot write.
        if self._job.on_disk and (ceiling is Ceiling.DISK or DiskFullError.shows_in(log)):
            raise DiskFullError("The disk filled up while an environment was built.")
        if ceiling is None and not oversize and (exit_code is None or driver_exit > 128):
            raise SandboxError(
                f"The sandbox ended without a result (exit {driver_exit}). {log[-500:]}".strip()
            )
        return Finished(exit_code, ceiling, driver_exit == 0 and not oversize, oversize, log, seconds)
