import asyncio
from contextlib import suppress


class Cable:
    """A loopback port that leads to another, and can be cut. Use as `async with`."""

    def __init__(self, to):
        self._to, self._ends, self.whole = to, [], True
        self.stall_after, self.stalled = None, False
        """Once these bytes have passed, their sender is not heard again on that connection."""

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._join, "127.0.0.1")
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self.cut()
        self._server.close()

    def plug_into(self, server):
        """Before it starts."""
        direct = server.config.read_text()
        server.config.write_text(direct.replace(f":{self._to}/", f":{self.port}/"))

    def cut(self):
        self.whole = False
        for end in self._ends:
            end.transport.abort()

    async def _join(self, reader, writer):
        if not self.whole:
            return writer.transport.abort()
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._to)
        self._ends += [writer, far_writer]
        await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))

    async def _carry(self, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                writer.write(data)
                if self.stall_after and self.stall_after in data:
                    self.stalled = True
                    return
        writer.close()
