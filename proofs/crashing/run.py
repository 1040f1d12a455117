"""One run, and its verdict from what the target received."""

import asyncio
import random
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from proofs.crashing.clients import Clients
from proofs.crashing.mishaps import Cluster, Mishaps
from proofs.fleet import BOT, Fleet
from sayso.sandbox.company import Company
from sayso.sandbox.gravitee import GraviteeStandIn

CLIENTS = 16
SETTLING_SECONDS = 120.0
AT_REST = ("completed", "failed", "rejected", "stale", "needs_attention")

Tickets = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Report:
    faults: list[str]
    states: Counter[str]
    posts: int
    mishaps: Counter[str]
    retries: Counter[str]
    """Why clients had to ask again."""


async def run(tickets: int, mishaps: int, cluster: Cluster | None, seed: int = 0) -> Report:
    """Three processes on the cluster, or without one a single process on SQLite."""
    luck = random.Random(seed)
    # These come last, because a later kill would free whatever they had left stuck in a process.
    last = ["freeze", *["database restart"] * bool(cluster), "full disk"]
    plan = [
        "kill",
        *luck.choices(["kill"] * 6 + ["freeze", *last], k=mishaps - len(last) - 1),
        *last,
    ]
    async with Company() as company:
        _configure(company, cluster, tickets)
        async with Fleet(company, 3 if cluster else 1) as fleet:
            await fleet.start()
            clients, havoc = Clients(fleet, company.gravitee, luck), Mishaps(fleet, cluster, luck)
            await _load(clients, havoc, company.gravitee, tickets, plan, luck)
            ended = await _at_rest(clients)
            faults = [*clients.faults, *_faults(clients, company.gravitee, ended)]
            faults += [fault async for fault in _faults_of_processes(fleet)]
        states = Counter(ticket["state"] for ticket in ended.values())
        return Report(faults, states, len(company.gravitee.posts()), havoc.counts, clients.retries)


def _configure(company: Company, cluster: Cluster | None, tickets: int) -> None:
    company.use_gravitee()
    config = company.config
    config["connections"]["gravitee"] |= {"timeout": "5s", "check_window": "15s"}
    # Dana is an approver too, so only the ban stands between her and her own request.
    config["scopes"]["apis"] |= {"approvers": ["omar", "dana"], "max_open_tickets": 2 * tickets}
    config["agents"][BOT]["calls_per_minute"] = 1_000_000
    if cluster:
        config["database"] = cluster.new_database()
    company.gravitee.delay = 0.03  # So that a mishap finds requests in flight.


async def _load(
    clients: Clients,
    havoc: Mishaps,
    gravitee: GraviteeStandIn,
    tickets: int,
    plan: list[str],
    luck: random.Random,
) -> None:
    """The tickets come in one batch for each mishap, so that every mishap strikes under load."""
    numbers = count(1)

    async def client(until: float) -> None:
        while len(clients.asked) < until:
            if luck.random() < 0.05:
                gravitee.fail_next_accept(luck.choice(["lose_reply", "502_after"]))
            await clients.take_subscription(f"sub-{next(numbers)}")

    for number, mishap in enumerate(plan):
        begin, end = (tickets * each / len(plan) for each in (number, number + 1))
        async with asyncio.TaskGroup() as group:
            for _ in range(CLIENTS):
                group.create_task(client(end))
            moment = begin + (end - begin) * luck.uniform(0.2, 0.6)
            while len(clients.asked) < moment:
                await asyncio.sleep(0.005)
            await havoc.strike(mishap)


async def _at_rest(clients: Clients) -> Tickets:
    """Every ticket in the store, once none is under way or the time for that is up."""
    tickets = await _every_ticket(clients)
    with suppress(TimeoutError):
        async with asyncio.timeout(SETTLING_SECONDS):
            while any(_under_way(ticket, tickets) for ticket in tickets.values()):
                await asyncio.sleep(2)
                tickets = await _every_ticket(clients)
    return tickets


async def _every_ticket(clients: Clients) -> Tickets:
    tickets, after = {}, ""
    while True:
        _, page = await clients.insist("omar", f"/v1/tickets?limit=200{after}")
        tickets |= {ticket["id"]: ticket for ticket in page["items"]}
        if not page["next_cursor"]:
            return tickets
        after = f"&cursor={page['next_cursor']}"


def _under_way(ticket: dict[str, Any], tickets: Tickets) -> bool:
    """An approved ticket rightly waits while a rival for its target needs attention."""
    if ticket["state"] != "approved":
        return ticket["state"] not in AT_REST
    rivals = (each for each in tickets.values() if each["target"] == ticket["target"])
    return not any(each["state"] == "needs_attention" for each in rivals)


def _faults(clients: Clients, gravitee: GraviteeStandIn, tickets: Tickets) -> Iterator[str]:
    approved = {a.marker for a in clients.asked if a.verdict == "approve" and not a.posts_before}
    for id in gravitee.subscriptions:
        if len(posts := gravitee.posts(id)) > 1:
            yield f"double write: {id} received {len(posts)} accepts"
        if any(post["reason"] not in approved for post in posts):
            yield f"write without approval: {id}"
    for id in tickets.keys() - {asked.ticket["id"] for asked in clients.asked}:
        yield f"second ticket for one key: {id}"
    for asked in clients.asked:
        if (ticket := tickets.get(id := asked.ticket["id"])) is None:
            yield f"lost: {id} was acknowledged"
            continue
        if asked.decided and [each["verdict"] for each in ticket["decisions"]] != [asked.verdict]:
            yield f"lost: the decision on {id} was acknowledged"
        if _under_way(ticket, tickets):
            yield f"stuck: {id} is {ticket['state']}"
        landed = gravitee.subscriptions[asked.subscription].publisher_message == asked.marker
        if ticket["state"] != "needs_attention" and landed != (ticket["state"] == "completed"):
            yield f"false outcome: {id} is {ticket['state']}"


async def _faults_of_processes(fleet: Fleet) -> AsyncIterator[str]:
    status, output, errors = await fleet.servers[0].command("audit", "verify")
    if status:
        yield f"broken record: {output}{errors}"
    for server in fleet.servers:
        if server.ended:
            yield f"a process ended by itself: {server.log.read_text()[-3000:]}"
        for line in set(server.log.read_text().splitlines()):
            if '"exception"' in line or line.startswith("Traceback"):
                yield f"unexpected exception: {line}"
