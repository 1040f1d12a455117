"""Anyone can send a request's head, without a token, so it must not be kept without end."""

import asyncio
from contextlib import closing, suppress


async def answer(world, cookie_bytes):
    reader, writer = await asyncio.open_connection(*world.config["listen"].split(":"))
    writer.write(b"GET /healthz HTTP/1.1\r\nHost: sayso\r\nCookie: " + b"c" * cookie_bytes)
    writer.write(b"\r\nConnection: close\r\n\r\n")
    with suppress(ConnectionError), closing(writer):
        return await reader.read()
    return b""


async def test_ten_megabytes_of_headers_are_turned_away(world):
    await world.start()
    assert not (await answer(world, 10 * 1024 * 1024)).startswith(b"HTTP/1.1 200")
    assert (await answer(world, 30_000)).startswith(b"HTTP/1.1 200")
