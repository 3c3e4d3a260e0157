"""Reading a sandbox's two streams in bounded memory."""

import contextlib
import socket
import time
from typing import IO

KEPT_LOG_BYTES = 256 * 1024  # at each end


class Log:
    def __init__(self) -> None:
        self.size = 0
        self._head = bytearray()
        self._tail = bytearray()

    def feed(self, chunk: bytes) -> None:
        self.size += len(chunk)
        room = KEPT_LOG_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[:-KEPT_LOG_BYTES]

    def text(self) -> str:
        cut = self.size - len(self._head) - len(self._tail)
        gap = f"\n[{cut} bytes left out]\n".encode() if cut else b""
        return (self._head + gap + self._tail).decode(errors="replace")


class DriverOutput:
    """Splits the driver's standard output: one byte for ready, channel traffic, the status, the output."""

    def __init__(self, marker: bytes, channel: socket.socket | None, output: IO[bytes]) -> None:
        self.ready_at: float | None = None
        self.status_at: float | None = None
        self.status: list[str] | None = None
        self.output_size = 0
        self._marker, self._channel, self._output = marker, channel, output
        self._seen = b""

    def feed(self, chunk: bytes) -> None:
        if chunk and self.ready_at is None:
            self.ready_at, chunk = time.monotonic(), chunk[1:]
        if self.status is None:
            chunk = self._until_status(chunk)
        self.output_size += len(chunk)
        self._output.write(chunk)

    def _until_status(self, chunk: bytes) -> bytes:
        # Holding back what may be the start of the marker would stall the channel, so it is passed on too.
        traffic, marker, rest = (self._seen + chunk).partition(self._marker)
        self._forward(traffic[len(self._seen) :])
        line, newline, output = rest.partition(b"\n")
        self._seen = marker + line[:100] if marker else traffic[-len(self._marker) :]
        if newline:
            self.status_at = time.monotonic()
            self.status = line.decode(errors="replace").split()
        return output

    def _forward(self, data: bytes) -> None:
        if data and self._channel:
            with contextlib.suppress(OSError):  # the far end may hang up first
                self._channel.sendall(data)
