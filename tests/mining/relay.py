"""relay.py LISTEN TARGET: joins one Unix socket to another until it is killed."""

import asyncio
import contextlib
import sys


async def pour(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()


async def join(reader, writer):
    far_reader, far_writer = await asyncio.open_unix_connection(sys.argv[2])
    await asyncio.gather(pour(reader, far_writer), pour(far_reader, writer))


async def main():
    await (await asyncio.start_unix_server(join, sys.argv[1])).serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
