"""One request and its approval through the API, the client and the CLI, small and large."""

import asyncio
import secrets
import uuid
from statistics import median

from benchmarks.api_rig import seconds, served
from benchmarks.chat_rig import report, timing
from sayso.client import Client

SIZES = {"100 B": 100, "6 kB": 6000, "60 kB": 60_000}


async def interfaces():
    async with served(10_000) as callers:
        for size, length in SIZES.items():
            note = secrets.token_urlsafe(length)[:length]
            yield await _timed(f"HTTP: cycle with {size}", 100, callers.cycle, "quick", note)
            yield await _timed(f"Client: cycle with {size}", 100, _with_client, callers, note)
            tickets = [await callers.ask(note=note) for _ in range(9)]
            yield await _timed(f"CLI: approve {size}", 9, _approve, callers, tickets)
        await callers.cycles(500, 64)
        for limit in (50, 500):
            path = f"/v1/tickets?limit={limit}"
            yield await _timed(f"HTTP: list {limit}", 30, callers.request, callers.approver, path)
        for limit in ("500", "5000"):
            words = ("tickets", "list", "--csv", "--limit", limit)
            yield await _timed(f"CLI: {limit} tickets as CSV", 5, _command, callers, *words)
        yield await _timed("CLI: check", 5, _command, callers, "check")
        yield await _timed("CLI: token list", 5, _command, callers, "token", "list")


async def _timed(name, rounds, work, *arguments):
    return timing(f"{name} (p50)", median([await seconds(work(*arguments)) for _ in range(rounds)]))


async def _with_client(callers, note):
    def cycle():
        agent, approver = (Client(callers.server.url, t) for t in (callers.agent, callers.approver))
        ticket = agent.call("remote.accept", {"id": uuid.uuid4().hex, "note": note})["ticket"]
        assert approver.decide(ticket, "approve", wait=30)["state"] == "completed"

    await asyncio.to_thread(cycle)


async def _approve(callers, tickets):

    await _command(callers, "tickets", "approve", tickets.pop()["id"], "--revision", "1")


async def _command(callers, *words):
    status, _, errors = await callers.server.command(*words, token=callers.approver)
    assert status == 0, errors


if __name__ == "__main__":
    report(interfaces)
