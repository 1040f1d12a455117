"""What Sayso's HTTP libraries cost alone: a server that makes the cycle's requests and no more.

It stores nothing and checks nothing, so no server on uvicorn and aiohttp can be quicker.
"""

import asyncio
import json
import multiprocessing
from contextlib import asynccontextmanager

import aiohttp
import driver
import uvicorn

PORT = 18478
snapshots = {}


async def app(scope, receive, send):
    driver.session = driver.session or aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0)
    )
    id = json.loads((await receive())["body"])["id"]
    if scope["path"] == "/propose":
        answer = snapshots[id] = await driver.snapshot(id)
    else:
        answer = await driver.check_and_accept(snapshots.pop(id))
    body = json.dumps(answer).encode()
    headers = [(b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


def serve():
    uvicorn.run(app, port=PORT, lifespan="off", log_level="error", access_log=False)


class Peer:
    async def propose(self, id):
        await driver.call("POST", f"http://127.0.0.1:{PORT}/propose", {"id": id})

    async def approve(self, id):
        return await driver.call("POST", f"http://127.0.0.1:{PORT}/approve", {"id": id})


@asynccontextmanager
async def contender(args):
    server = multiprocessing.get_context("spawn").Process(target=serve)
    server.start()
    args.server_pid = server.pid
    try:
        await asyncio.sleep(3)
        yield Peer()
    finally:
        server.kill()
        server.join()


if __name__ == "__main__":
    driver.main("floor", contender, ["http"])
