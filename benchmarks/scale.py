"""Whether a large store, or a slow target, slows everything else.

The large and the small store are served at once and measured in turn, so that whatever else the
machine does slows them alike.
"""

import argparse
import asyncio
from datetime import UTC, datetime, timedelta
from functools import partial
from operator import methodcaller
from statistics import median

from benchmarks.api_rig import seconds, served
from benchmarks.chat_rig import count, report, timing
from benchmarks.peers import remote

SMALL = 1000  # Enough to fill each page that is asked for.
IN_FLIGHT = 500


async def large_store(size):
    async with served(size) as large, served(SMALL) as small:
        stored = sum(file.stat().st_size for file in large.server.config.parent.glob("sayso.db*"))
        yield (
            "Stored for each ticket",
            f"{stored / size:,.0f} B",
            "under 5,000",
            stored < 5000 * size,
        )

        month_ago = (datetime.now(UTC) - timedelta(days=30)).date()
        for name, query in {
            "List the newest 50": "",
            "Search by state": "state=rejected",
            "Search by person": "person=dana",
            "Search by person and state": "person=omar&state=rejected",
            "Search by time": f"until={month_ago}",
            "Search by a target that has none": "target=sub-none",
            "Search by a state that has none": "state=needs_attention",
            "Search by a person and a state that has none": "person=dana&state=expired",
        }.items():
            listing = partial(_list, query)
            yield await _compared(name, listing, large, small, rounds=41)
        for path in ("/", "/audit", "/audit?person=omar", "/overview"):
            visit = methodcaller("visit", path)
            yield await _compared(f"Console: {path}", visit, large, small, rounds=41)
        yield await _compared("One cycle", lambda each: each.cycle(), large, small, rounds=201)
        name = "1,000 cycles, 64 callers"
        yield await _compared(name, lambda each: each.cycles(1000, 64), large, small, rounds=7)


async def _list(query, callers):
    await callers.request(callers.approver, f"/v1/tickets?{query}")


async def _compared(name, work, large, small, rounds):
    times = [(await seconds(work(large)), await seconds(work(small))) for _ in range(rounds)]
    slow, quick = (median(each) for each in zip(*times, strict=True))
    shown = f"{slow * 1000:,.1f} ms against {quick * 1000:,.1f}: {slow / quick:.2f} times"
    return name, shown, "under 1.5", slow < 1.5 * quick


async def slow_target():
    async with served() as callers:
        await callers.cycles(200, 8)
        alone = median([await seconds(callers.cycle()) for _ in range(200)])
        beside, most = [], 0
        for _ in range(5):
            tickets = await asyncio.gather(*(callers.ask("slow") for _ in range(IN_FLIGHT)))
            writes = asyncio.gather(*map(callers.approve, tickets))
            while not writes.done():
                most = max(most, len(remote.answering))
                if len(remote.answering) == IN_FLIGHT:
                    beside.append(await seconds(callers.cycle()))
                else:
                    await asyncio.sleep(0.005)
            await writes
    yield count("Writes in flight at a target that takes 1 s", most, IN_FLIGHT)
    yield timing("Another ticket's cycle, alone (p50)", alone)
    if beside:
        yield timing("Another ticket's cycle, beside them (p50)", median(beside))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tickets", type=int, default=100_000)
    report(slow_target, partial(large_store, parser.parse_args().tickets))
