"""The host's end of `inside/session.pl`: the user's streams, carried over a job's channel."""

import fcntl
import os
import select
import socket
import struct
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

HEADER = struct.Struct("!cI")
LARGEST_FRAME = 1 << 16
READY, OUTPUT, ERRORS, INPUT, RESIZE = b"r", b"o", b"e", b"i", b"w"
_POLL_SECONDS = 0.1


def on_terminal() -> bool:
    return os.isatty(0) and os.isatty(1)


class Session:
    """Nothing of the user's input is read before the command starts, so a failed start loses none."""

    def __init__(self, terminal: bool) -> None:
        self.terminal = terminal
        self.started = threading.Event()
        self.reader_left = threading.Event()  # as `head` does; the command is then stopped
        self._ended = threading.Event()

    @contextmanager
    def channel(self) -> Iterator[socket.socket]:
        ours, theirs = socket.socketpair()
        threads = [threading.Thread(target=work, args=(ours,)) for work in (self._show, self._feed)]
        with ours, _restoring(self.terminal):
            for thread in threads:
                thread.start()
            try:
                with theirs:
                    yield theirs
            finally:
                self._ended.set()
                for thread in threads:
                    thread.join()

    def _show(self, channel: socket.socket) -> None:
        with channel.makefile("rb") as frames, suppress(OSError, struct.error):
            while True:
                kind, length = HEADER.unpack(frames.read(HEADER.size))
                if kind not in (READY, OUTPUT, ERRORS) or length > LARGEST_FRAME:
                    break
                if kind == READY:
                    self.started.set()
                self._write(2 if kind == ERRORS else 1, frames.read(length))
            while frames.read(LARGEST_FRAME):  # or the sandbox could never finish writing
                pass

    def _write(self, descriptor: int, data: bytes) -> None:
        try:
            while data:
                select.select([], [descriptor], [])
                data = data[os.write(descriptor, data) :]
        except OSError:
            self.reader_left.set()

    def _feed(self, channel: socket.socket) -> None:
        while not self.started.wait(_POLL_SECONDS):
            if self._ended.is_set():
                return
        size = b""
        with suppress(OSError, termios.error):
            if self.terminal:
                tty.setraw(0, termios.TCSANOW)
            while not self._ended.is_set():
                if self.terminal and size != (now := fcntl.ioctl(1, termios.TIOCGWINSZ, bytes(8))):
                    _send(channel, RESIZE, size := now)
                if (data := _typed()) is not None:
                    _send(channel, INPUT, data)
                    if not data:
                        return


def _typed() -> bytes | None:
    """Empty at the input's end, and None while there is nothing to read."""
    if sys.stdin is None:  # it is closed, so its descriptor may now be one of our own files
        return b""
    return os.read(0, LARGEST_FRAME) if select.select([0], [], [], _POLL_SECONDS)[0] else None


def _send(channel: socket.socket, kind: bytes, data: bytes) -> None:
    channel.sendall(HEADER.pack(kind, len(data)) + data)


@contextmanager
def _restoring(terminal: bool) -> Iterator[None]:
    modes = termios.tcgetattr(0) if terminal else None
    try:
        yield
    finally:
        if modes:
            with suppress(termios.error):  # the terminal may be gone
                # Unread input goes too: it may be the terminal's reply to something that the sandbox printed.
                termios.tcsetattr(0, termios.TCSAFLUSH, modes)
