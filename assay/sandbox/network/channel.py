"""The host's end of the stream that `inside/forward.pl` writes. Nothing on it is trusted."""

import socket
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

HEADER = struct.Struct("!II")
LARGEST_FRAME = 65536
MOST_CONNECTIONS = 200

Serve = Callable[[socket.socket, str], None]  # a connection, and the address inside that it was made to


def forwarder() -> bytes:
    return (Path(__file__).parent / "inside/forward.pl").read_bytes()


@contextmanager
def served_channel(serve: Serve, most: int = MOST_CONNECTIONS) -> Iterator[socket.socket]:
    """A channel for a job that starts the forwarder. Leaving ends its connections."""
    ours, theirs = socket.socketpair()

    def carry() -> None:
        with ours:
            demultiplex(ours, serve, most)
            _pass_on(ours, b"")

    threading.Thread(target=carry, daemon=True).start()
    with theirs:
        try:
            yield theirs
        finally:
            _pass_on(theirs, b"")


def demultiplex(channel: socket.socket, serve: Serve, most: int = MOST_CONNECTIONS) -> None:
    """Serve each connection on a thread of its own, until the channel ends or breaks the framing."""
    connections: dict[int, socket.socket] = {}
    sending, room = threading.Lock(), threading.Semaphore(most)
    newest = 0

    def send(number: int, data: bytes) -> None:
        with sending, suppress(OSError):
            channel.sendall(HEADER.pack(number, len(data)) + data)

    def carry_back(number: int, ours: socket.socket) -> None:
        with ours, suppress(OSError):
            while data := ours.recv(4 * LARGEST_FRAME):
                send(number, data)
        connections.pop(number, None)
        send(number, b"")
        room.release()

    with channel.makefile("rb") as stream, suppress(OSError, struct.error):
        while True:
            number, length = HEADER.unpack(stream.read(HEADER.size))
            if length > LARGEST_FRAME:
                break
            data = stream.read(length)
            if number <= newest:
                _pass_on(connections.get(number), data)
            elif room.acquire(blocking=False):
                ours, theirs = socket.socketpair()
                connections[number] = ours
                threading.Thread(target=serve, args=(theirs, data.decode("latin-1")), daemon=True).start()
                threading.Thread(target=carry_back, args=(number, ours), daemon=True).start()
            else:
                send(number, b"")
            newest = max(newest, number)
    for connection in list(connections.values()):
        _pass_on(connection, b"")


def _pass_on(connection: socket.socket | None, data: bytes) -> None:
    with suppress(OSError):  # its server may have ended first
        if connection and data:
            connection.sendall(data)
        elif connection:
            connection.shutdown(socket.SHUT_RDWR)
