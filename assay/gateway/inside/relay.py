"""Runs in the sandbox: carries connections to a loopback port over file descriptors 3 and 4.

A frame is a connection's number, a length and that many bytes. An empty frame ends the connection.
The process that was started exits once the port is open, and leaves a child to do the work.
"""

import itertools
import os
import queue
import socket
import struct
import sys
import threading

HEADER = struct.Struct("!II")
LARGEST_FRAME = 65536


class Relay:
    def __init__(self) -> None:
        self.from_gateway = os.fdopen(3, "rb")
        self.to_gateway = os.fdopen(4, "wb")
        self.sending = threading.Lock()
        # A queue each, so that a client which stops reading holds up no other.
        self.replies: dict[int, queue.SimpleQueue[bytes]] = {}

    def accept(self, listener: socket.socket) -> None:
        for number in itertools.count():
            client, _ = listener.accept()
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.replies[number] = queue.SimpleQueue()
            threading.Thread(target=self.carry_in, args=(client, self.replies[number]), daemon=True).start()
            threading.Thread(target=self.carry_out, args=(client, number), daemon=True).start()

    def carry_out(self, client: socket.socket, number: int) -> None:
        while True:
            try:
                data = client.recv(LARGEST_FRAME)
            except OSError:
                data = b""
            with self.sending:
                self.to_gateway.write(HEADER.pack(number, len(data)) + data)
                self.to_gateway.flush()
            if not data:
                self.replies.pop(number).put(b"")
                return

    def carry_in(self, client: socket.socket, replies: "queue.SimpleQueue[bytes]") -> None:
        try:
            while data := replies.get():
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)
        except OSError:
            pass  # the client hung up first

    def deliver(self) -> None:
        while len(header := self.from_gateway.read(HEADER.size)) == HEADER.size:
            number, length = HEADER.unpack(header)
            data = self.from_gateway.read(length)
            if replies := self.replies.get(number):
                replies.put(data)


def main() -> None:
    listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
    if os.fork():
        return
    relay = Relay()
    threading.Thread(target=relay.accept, args=(listener,), daemon=True).start()
    relay.deliver()


if __name__ == "__main__":
    main()
