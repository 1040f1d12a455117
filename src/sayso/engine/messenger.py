"""Posting a message once. A slot's key is stored first, so a post whose reply was lost is found."""

import secrets
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial

import msgspec
import structlog
from msgspec.structs import replace

from sayso.core.chat import Chat, ChatError, Event, Gone, Place, Post
from sayso.core.text import pieces
from sayso.core.values import sha256
from sayso.engine.locks import Locks
from sayso.engine.pacing import Pacer, Urgency
from sayso.store import messages
from sayso.store.commit import Conflict
from sayso.store.messages import Placed
from sayso.store.store import Store

log = structlog.get_logger()

CLOCK_SLACK = 60.0
"""How far the platform's clock may be behind ours."""

Draw = Callable[[], Awaitable[Post | None]]
"""Called when the platform can take the post, so that it is current. None: it is not wanted now."""


class Messenger:
    def __init__(self, store: Store, chats: Mapping[str, Chat]) -> None:
        self.chats = chats
        self.pacer = Pacer()
        self._store = store
        self._lock = Locks()

    def chat(self, place: Place) -> Chat:
        if place.connection not in self.chats:
            raise ChatError(f"there is no chat connection named {place.connection}")
        return self.chats[place.connection]

    async def post(
        self,
        owner: str,
        slot: str,
        place: Place,
        post: Post | Draw,
        urgency: Urgency = Urgency.REPLY,
    ) -> Placed | None:
        """Fill the slot, unless it is filled. Raises `ChatError`; calling again is safe."""
        async with self._lock((owner, slot)):
            if (placed := await self._in_slot(owner, slot)) is None:
                placed = Placed(place, owner, slot, secrets.token_hex(12), self._store.now())
                try:
                    await self._store.commit(messages.begin(placed))
                except Conflict:
                    raise ChatError("another process is posting this message") from None
            elif (placed := await self.trace(placed)).message or placed.gone:
                return placed
            send = partial(self._send_first, placed, post)
            key = ("post", placed.place.connection, placed.place.channel)
            return await self._record(await self.pacer.call(key, urgency, send))

    async def say(
        self,
        owner: str,
        slot: str,
        place: Place,
        post: Post,
        urgency: Urgency = Urgency.REPLY,
    ) -> None:
        """Like `post`, for text of any length."""
        first, *rest = pieces(post.text, self.chat(place).text_limit)
        # The slot's own name goes to the last piece, so that a filled slot means all were posted.
        for number, piece in enumerate([replace(post, text=first), *(Post(text=t) for t in rest)]):
            name = slot if number == len(rest) else f"{slot}+{number}"
            await self.post(owner, name, place, piece, urgency)

    async def redraw(self, placed: Placed, post: Post | Draw) -> None:
        """Make a message show `post`, unless it does."""
        if self._lock((placed.owner, placed.slot)).locked():
            return  # It is being posted, and whoever posts it redraws it afterwards.
        placed = await self.trace(placed)
        key = ("edit", placed.place.connection, placed.place.channel)
        # It looks again after an edit, which a process that froze may have made from an old state.
        while placed.message and not placed.gone:
            if not (wanted := await _drawn(post)) or _look(placed, wanted) == placed.drawn:
                return
            # Until the edit is known to have landed, what the message shows is unknown.
            await self._record(placed := replace(placed, drawn=None))
            edited = await self.pacer.call(key, Urgency.CARD, partial(self._send, placed, post))
            placed = await self._record(edited) or placed

    async def trace(self, placed: Placed) -> Placed:
        """Look for a post that was begun and is not known to have landed."""
        if placed.message or placed.gone:
            return placed
        place, since = placed.place, placed.begun_at - CLOCK_SLACK
        find = partial(self.chat(place).find, place, placed.key, since)
        try:
            if message := await self.pacer.call(("read", place.connection), Urgency.CARD, find):
                await self._record(placed := replace(placed, message=message))
        except Gone:
            await self._record(placed := replace(placed, gone=True))
        return placed

    async def recognise(self, owner: str, place: Place, message: str) -> Placed | None:
        """Which of the owner's messages this is. A click can come before its post is recorded."""
        stored = partial(messages.with_id, place=place, message=message)
        if (placed := await self._store.look_up(stored)) is None:
            for each in (
                await self._store.look_up(partial(messages.of_owner, owner=owner))
            ).values():
                if not each.message and each.place.channel == place.channel:
                    await self.trace(each)
            placed = await self._store.look_up(stored)
        return placed if placed and placed.owner == owner else None

    async def whisper(self, event: Event, text: str) -> None:
        """Tried once: it answers a person who is looking now, and changes nothing."""
        whisper = partial(self.chat(event.place).whisper, event, text)
        try:
            await self.pacer.call(("whisper", event.place.connection), Urgency.REPLY, whisper)
        except ChatError as error:
            log.info("a private line was not delivered", cause=str(error))

    async def _in_slot(self, owner: str, slot: str) -> Placed | None:
        return await self._store.look_up(partial(messages.in_slot, owner=owner, slot=slot))

    async def _send_first(self, placed: Placed, post: Post | Draw) -> Placed | None:
        """The wait for a turn can outlast a lease, and another process may have posted since."""
        stored = await self._in_slot(placed.owner, placed.slot)
        return stored if stored and stored.message else await self._send(placed, post)

    async def _send(self, placed: Placed, post: Post | Draw) -> Placed | None:
        if (current := await _drawn(post)) is None:
            return None
        chat, message = self.chat(placed.place), placed.message
        with suppress(Gone):
            if message:
                await chat.edit(placed.place, message, current, placed.key)
            else:
                message = await chat.post(placed.place, current, placed.key)
            return replace(placed, message=message, drawn=_look(placed, current))
        return replace(placed, gone=True)

    async def _record(self, placed: Placed | None) -> Placed | None:
        if placed:
            await self._store.commit(messages.update(placed))
        return placed


async def _drawn(post: Post | Draw) -> Post | None:
    return post if isinstance(post, Post) else await post()


def _look(placed: Placed, post: Post) -> str | None:
    """Only cards are ever redrawn. The key salts the digest."""
    return sha256(placed.key.encode() + msgspec.json.encode(post))[:16] if post.card else None
