"""What the page shows, all of it read from the stand-ins."""

from typing import Any

from sayso.core.values import JsonObject
from sayso.sandbox.playground.moves import MAX_MESSAGE, Moves

MAX_REQUESTS_SHOWN = 6


def view(moves: Moves) -> dict[str, Any]:
    subscription, users = moves.round.subscription, moves.chat.workspace.users
    messages = _messages(moves)
    return {
        "messages": messages,
        "names": {account: user["profile"]["real_name"] for account, user in users.items()},
        "bot": moves.chat.bot,
        "max_message": MAX_MESSAGE,
        "step": _step(moves, messages),
        "subscription": subscription,
        "posts": len(moves.gravitee.posts(subscription.id)),
        "requests": _requests(moves)[-MAX_REQUESTS_SHOWN:],
        "armed": moves.armed,
        "state": moves.state,
        "pid": moves.server.pid,
    }


def _messages(moves: Moves) -> list[JsonObject]:
    """This round's, with the lines that Slack shows to one person alone."""
    workspace, since = moves.chat.workspace, moves.round.since
    said = [it.now for it in workspace.messages.values() if it.channel.id == moves.office.support]
    recent = [it for it in said + workspace.whispers if (it.get("thread_ts") or it["ts"]) > since]
    return sorted(recent, key=lambda it: it["ts"])


def _requests(moves: Moves) -> list[tuple[str, str | None]]:
    """The method of each request about the subscription, and the mishap that struck it."""
    return [
        (each.method, moves.round.mishaps.get(at))
        for at, each in enumerate(moves.gravitee.requests)
        if moves.round.subscription.id in each.path.partition("?")[0].split("/")
    ]


def _step(moves: Moves, messages: list[JsonObject]) -> str:
    """Which hint fits."""
    posts = [it for it in moves.chat.posts(moves.office.support) if it.id > moves.round.since]
    if moves.state != "running":
        return moves.state
    if moves.round.subscription.status == "ACCEPTED":
        return "done" if any("Done." in post.text for post in posts) else "confirming"
    if any("Rejected by" in post.text for post in posts):
        return "rejected"
    if any("approve" in post.buttons for post in posts):
        tried = any(message.get("to") == moves.office.stranger for message in messages)
        return "approve" if tried else "intrude"
    return "answer" if posts else "ask"
