"""Clients that ask and decide through any process, and try again until one answers."""

import asyncio
import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import aiohttp

from proofs.fleet import BOT, Fleet, acceptance, decision
from sayso.sandbox.gravitee import GraviteeStandIn

PATIENCE = 3.0
GIVE_UP_SECONDS = 120.0
EXPECTED = ("store_unavailable", "target_unavailable")


@dataclass
class Asked:
    """A request that Sayso acknowledged."""

    subscription: str
    ticket: dict[str, Any]
    verdict: str | None = None
    """Set just before an approver's decision is first sent."""
    posts_before: int = 0
    """How many accepts with its marker the target had received by then."""
    decided: bool = False
    """The decision was acknowledged."""

    @property
    def marker(self) -> str:
        return f"Approved through Sayso, ref {self.ticket['digest'][:24]}"


class Clients:
    def __init__(self, fleet: Fleet, gravitee: GraviteeStandIn, luck: random.Random) -> None:
        self.asked: list[Asked] = []
        self.faults: list[str] = []
        self.retries: Counter[str] = Counter()
        self._fleet = fleet
        self._gravitee = gravitee
        self._luck = luck

    async def take_subscription(self, id: str) -> None:
        """Mostly one ticket, and now and then two that compete for it."""
        await asyncio.sleep(self._luck.uniform(0, 0.1))  # Or the clients would move in step.
        self._gravitee.add_subscription(id, "dana@example.com")
        expiries = ["30d", "60d"] if self._luck.random() < 0.1 else ["30d"]
        asked = [await self._ask(id, expires) for expires in expiries]
        await asyncio.gather(*map(self._decide, asked))

    async def insist(self, who: str, path: str, body: Any = None, key: str = "") -> tuple[int, Any]:
        async with asyncio.timeout(GIVE_UP_SECONDS):
            while True:
                server, cause = self._luck.choice(self._fleet.servers), "no answer"
                with suppress(aiohttp.ClientError, TimeoutError):
                    async with asyncio.timeout(PATIENCE):
                        status, reply = await self._fleet.request(server, who, path, body, key)
                    if status < 500:
                        return status, reply
                    if (cause := reply and reply["code"]) not in EXPECTED:
                        self.faults.append(f"{path} answered {status}: {reply}")
                self.retries[cause] += 1
                await asyncio.sleep(0.1)

    async def _ask(self, subscription: str, expires: str) -> Asked:
        call, key = acceptance(subscription, expires), f"{subscription} {expires}"
        status, reply = await self.insist(BOT, "/v1/calls", call, key)
        if status != 200:
            raise RuntimeError(f"Asking for {subscription} was refused: {reply}")
        self.asked.append(asked := Asked(subscription, reply["ticket"]))
        return asked

    async def _decide(self, asked: Asked) -> None:
        if self._luck.random() < 0.2:
            who = self._luck.choice([BOT, "dana", "sam"])
            if (await self.insist(who, *decision(asked.ticket)))[0] == 200:
                self.faults.append(f"{who} was let approve {asked.ticket['id']}")
        asked.verdict = "reject" if self._luck.random() < 0.1 else "approve"
        posts = self._gravitee.posts(asked.subscription)
        asked.posts_before = sum(post["reason"] == asked.marker for post in posts)
        status, _ = await self.insist("omar", *decision(asked.ticket, asked.verdict))
        asked.decided = status == 200
