"""How long Sayso takes to start, and the memory that it then idles in. Times are medians."""

import asyncio
import subprocess
import time
from functools import partial
from statistics import median

import psutil

from benchmarks.chat_rig import cpu_seconds, report, timing
from sayso.sandbox.company import Company
from sayso.sandbox.process import SAYSO, ServerProcess

RUNS = 3
IDLE_SECONDS = 5


async def help_text():
    seconds = []
    for _ in range(3 * RUNS):
        began = time.monotonic()
        subprocess.run([*SAYSO, "--help"], check=True, capture_output=True)
        seconds.append(time.monotonic() - began)
    yield timing("sayso --help", median(seconds), 0.3)


async def slack_and_gravitee():
    async with Company() as company:
        company.use_tickets(company.slack)
        yield await _ready(company, "with Slack and Gravitee", 2)
        idle = await _idle_megabytes(company)
        yield "… idle memory (RSS)", f"{idle:.0f} MB", "under 120 MB", idle < 120


async def with_an_agent():
    async with Company() as company:
        company.use_tickets(company.slack)
        company.use_records(company.discord)
        yield await _ready(company, "adding Discord, a model and records")
        yield "… idle memory (RSS)", f"{await _idle_megabytes(company):.0f} MB", None, None


async def with_people(count):
    async with Company() as company:
        company.use_tickets(company.slack)
        people = company.config["people"]
        for number in range(len(people), count):
            people[f"person-{number}"] = {
                "name": f"Person {number}",
                "email": f"person-{number}@example.com",
                "accounts": {"slack": f"U{number:09}"},
            }
        yield await _ready(company, f"with {count:,} people", 2)


async def _ready(company, how, limit=None):
    """From starting the process until /readyz answers 200, each time on an empty store."""
    seconds, cpu = [], []
    for run in range(RUNS):
        company.config["database"] = f"sqlite:///run-{run}.db"
        server = ServerProcess(company.save())
        began = time.monotonic()
        async with server:
            seconds.append(time.monotonic() - began)
            cpu.append(cpu_seconds(server))
    name, result, *verdict = timing(f"Ready, {how}", median(seconds), limit)
    return name, f"{result} ({median(cpu):.2f} s of CPU)", *verdict


async def _idle_megabytes(company):
    async with ServerProcess(company.save()) as server:
        await asyncio.sleep(IDLE_SECONDS)
        return psutil.Process(server.pid).memory_info().rss / 1e6


if __name__ == "__main__":
    crowds = [partial(with_people, count) for count in (500, 5000)]
    report(help_text, slack_and_gravitee, with_an_agent, *crowds)
