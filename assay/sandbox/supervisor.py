"""Feeds a started sandbox, reads it, and kills it at a ceiling. Both back ends share this."""

import contextlib
import select
import signal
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
from assay.sandbox.streams import DriverOutput, Log

STDOUT, STDERR = 1, 2
MB = 1024 * 1024
POLL_SECONDS = 0.2
# These cover a driver that is stuck: in stopping the command, or in moving the inputs or the output.
STOP_GRACE_SECONDS = 30
TRANSFER_GRACE_SECONDS = 600
LONGEST_EXCUSE_SECONDS = 6 * 3600  # the driver's backstop is set in advance, so there has to be one
# How a driver ends when the command has lowered its resource limits. Any other signal came from outside.
CRASHES = {128 + number for number in (signal.SIGABRT, signal.SIGBUS, signal.SIGSEGV)}


class Box(Protocol):
    """A started sandbox, whose driver waits for its first line."""

    def send(self, data: bytes) -> None: ...

    def chunks(self) -> Iterator[tuple[int, bytes]]:
        """What it prints, by stream, until it ends."""

    def breached(self) -> Ceiling | None:
        """A ceiling seen from outside. Called while it runs, and once after `wait`."""

    def time_up(self) -> None:
        """Send `driver.TIME_UP` to process 1."""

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
    backstop = job.limits.seconds + STOP_GRACE_SECONDS + (LONGEST_EXCUSE_SECONDS if job.excused else 0)
    with start(driver.script(job, inputs, backstop)) as box, cancellation.stopping(box.kill):
        return _Supervisor(box, job, marker, output).run(inputs)


class _Supervisor:
    def __init__(self, box: Box, job: Job, marker: str, output: IO[bytes]) -> None:
        self._box, self._job, self._marker = box, job, marker
        self._reply = DriverOutput(marker.encode(), job.channel, output)
        self._log = Log()
        self._ready = threading.Event()
        self._ended = threading.Event()
        self._time_up_at: float | None = None
        self._fault: Exception | None = None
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
            self._ready.set()
            for thread in threads:
                thread.join()
        if self._fault:
            raise self._fault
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
                self._ready.set()
                if oversize := self._reply.output_size > self._job.collect_mb * MB:
                    self._box.kill()
        return oversize

    def _feed(self, inputs: tuple[Archive, ...]) -> None:
        channel = self._job.channel
        # A sandbox that died early is reported from its status; a closed channel has nothing more to say.
        with contextlib.suppress(OSError, ValueError):
            self._box.send(driver.opening(self._marker))
            self._send(inputs)
            # The command shares the driver's streams, so it starts only once we have read that all is ready.
            self._ready.wait()
            self._box.send(b"\n")
            while channel and not self._ended.is_set():
                if select.select([channel], [], [], 0.02)[0]:
                    if not (data := channel.recv(65536)):
                        return
                    self._box.send(data)

    def _send(self, inputs: tuple[Archive, ...]) -> None:
        try:
            for archive in inputs:
                for chunk in archive.chunks():
                    self._box.send(chunk)
        except SandboxError as fault:  # the driver would wait for the rest
            self._fault = fault
            self._box.kill()

    def _watch(self) -> None:
        try:
            while not self._ended.wait(POLL_SECONDS):
                self._keep_time()
                if ceiling := self._box.breached():
                    self._kill(ceiling)
        except Exception as fault:  # noqa: BLE001 - no job may run on unwatched
            self._fault = fault
            self._box.kill()

    def _keep_time(self) -> None:
        now, reply = time.monotonic(), self._reply
        if self._job.stop and self._job.stop.is_set():
            self._kill(Ceiling.TIME)
        elif reply.ready_at is None:
            if now - self._started > TRANSFER_GRACE_SECONDS:
                raise SandboxError(f"A sandbox did not start within {TRANSFER_GRACE_SECONDS} seconds.")
        elif reply.status_at is not None:
            if now - reply.status_at > TRANSFER_GRACE_SECONDS:
                self._kill(Ceiling.TIME)
        elif self._time_up_at is None:
            if now - reply.ready_at - self._excused() >= self._job.limits.seconds:
                self._time_up_at = now
                self._box.time_up()
        elif now - self._time_up_at > STOP_GRACE_SECONDS:
            self._kill(Ceiling.TIME)

    def _excused(self) -> float:
        seconds = self._job.excused() if self._job.excused else 0
        if seconds > LONGEST_EXCUSE_SECONDS:
            raise SandboxError(f"A job was kept waiting for over {LONGEST_EXCUSE_SECONDS // 3600} hours.")
        return seconds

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
        # The backstop comes first only when Assay itself was suspended.
        late = self._time_up_at is not None or seconds - self._excused() >= self._job.limits.seconds
        if ceiling is None and exit_code in (124, driver.KILLED) and late:
            ceiling = Ceiling.TIME
        if ceiling is None and exit_code is None and DiskFullError.shows_in(log):
            ceiling = Ceiling.DISK  # the inputs alone do not fit
        # The disk is then the real one. Even a success is void: installers skip what they cannot write.
        if self._job.on_disk and (ceiling is Ceiling.DISK or DiskFullError.shows_in(log)):
            raise DiskFullError("The disk filled up while an environment was built.")
        # Once the command has started, a driver that gives up or crashes was wrecked by it.
        lost = self._reply.ready_at is None or not (0 <= driver_exit < 128 or driver_exit in CRASHES)
        if ceiling is None and not oversize and lost:
            raise SandboxError(
                f"The sandbox ended without a result (exit {driver_exit}). {log[-500:]}".strip()
            )
        collected = exit_code is not None and driver_exit == 0 and not oversize
        return Finished(exit_code, ceiling, collected, oversize, log, seconds)
