"""The gateway's end of the stream that `inside/relay.py` writes. Nothing on it is trusted."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

from assay.gateway.inside.relay import HEADER, LARGEST_FRAME

_MOST_CONNECTIONS = 64

Serve = Callable[[socket.socket], Awaitable[None]]


async def demultiplex(channel: socket.socket, serve: Serve) -> None:
    """Give `serve` a socket for each connection on the channel, until it ends or breaks the framing."""
    reader, writer = await asyncio.open_connection(sock=channel)
    connections: dict[int, asyncio.StreamWriter] = {}
    carriers: set[asyncio.Task[None]] = set()
    try:
        while True:
            number, length = HEADER.unpack(await reader.readexactly(HEADER.size))
            if length > LARGEST_FRAME:
                return
            data = await reader.readexactly(length)
            if not data:
                if number in connections:
                    connections.pop(number).close()
                continue
            if number not in connections:
                if len(connections) >= _MOST_CONNECTIONS:
                    writer.write(HEADER.pack(number, 0))
                    await writer.drain()
                    continue
                ours, theirs = socket.socketpair()
                await serve(theirs)
                replies, connections[number] = await asyncio.open_connection(sock=ours)
                carriers.add(carrier := asyncio.create_task(_carry_back(number, replies, writer)))
                carrier.add_done_callback(carriers.discard)
            with suppress(ConnectionError):
                await _write(connections[number], data)
    except (asyncio.IncompleteReadError, ConnectionError):
        return
    finally:
        for stream in (*connections.values(), writer):
            stream.transport.abort()


async def _carry_back(number: int, replies: asyncio.StreamReader, channel: asyncio.StreamWriter) -> None:
    with suppress(ConnectionError):
        while data := await replies.read(LARGEST_FRAME):
            await _write(channel, HEADER.pack(number, len(data)) + data)
    with suppress(ConnectionError):
        await _write(channel, HEADER.pack(number, 0))


async def _write(stream: asyncio.StreamWriter, data: bytes) -> None:
    if not stream.is_closing():
        stream.write(data)
        await stream.drain()
