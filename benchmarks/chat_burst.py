"""200 requests at once, while the Slack stand-in enforces Slack's published rate limits.

Slack takes one post a second in a channel. The requests are spread over four channels, so that this
ends within two minutes; with `--channels 1` it takes about four.
"""

import argparse
import re
import time
from collections import Counter
from functools import partial

from benchmarks.chat_rig import (
    ask,
    channels_like,
    count,
    eventually,
    live_cards,
    report,
    timing,
)
from sayso.sandbox.company import Company
from sayso.sandbox.process import ServerProcess

REQUESTS = 200
APPROVALS_IN_A_CHANNEL = 3


async def burst(channel_count):
    async with Company() as company:
        office, chat = company.slack, company.slack.chat
        company.use_tickets(office)
        rule = company.config["scopes"]["apis"]["actions"]["gravitee.accept_subscription"]
        rule["remind_every"] = "20s"  # So that reminders pile up while the cards go out.
        channels = channels_like(company, office, "api-support", channel_count)
        chat.rate_limits = True

        def cards():
            return [card for channel in channels for card in live_cards(office, channel)]

        async with ServerProcess(company.save()):
            began = time.time()
            threads = {
                await ask(company, office, channels[number % channel_count], number)
                for number in range(REQUESTS)
            }
            await eventually(lambda: len(cards()) >= REQUESTS, 30 + 2 * REQUESTS / channel_count)
            posted = cards()
            waiting = threads - {it.thread for it in chat.posts() if _is_reminder(it)}
            outcomes = [
                await _outcome(office, live_cards(office, channel)[turn])
                for turn in range(APPROVALS_IN_A_CHANNEL)
                for channel in channels
            ]

        yield count("Requests that got no card", len(threads - {it.thread for it in posted}), 0)
        yield count("Cards doubled, in threads or DMs", _doubled(chat), 0)
        last = max(float(card.id) for card in posted) - began
        yield f"Last card, {REQUESTS // channel_count} to a channel", f"{last:.0f} s", None, None
        yield "Reminders waiting as approvals began", len(waiting), "some", bool(waiting)
        passed = max(reminders for _, reminders in outcomes)
        # One may be in flight, and one more may leave while Gravitee is being called.
        yield "Most reminders between a click and its outcome", passed, "2 at most", passed <= 2
        yield timing("Slowest outcome after its click", max(seconds for seconds, _ in outcomes))


async def _outcome(office, card):
    """Approve it. Returns the seconds until its outcome, and the reminders posted meanwhile."""
    chat, clicked = office.chat, time.time()

    def outcomes():
        return [post for post in chat.posts(card.channel, card.thread) if "revoke" in post.text]

    await chat.click(office.omar, card, "approve")
    assert await eventually(outcomes), "an approval got no outcome"
    told = float(outcomes()[0].id)
    between = [post for post in chat.posts(card.channel) if clicked < float(post.id) < told]
    return told - clicked, sum(map(_is_reminder, between))


def _is_reminder(post):
    return "Reminder:" in post.text


def _doubled(chat):
    cards = Counter(
        (post.channel, found[1])
        for post in chat.posts()
        if (found := re.match(r"Dana Reyes asks to accept subscription (\S+)", post.text))
    )
    assert cards, "no card was recognised"
    return cards.total() - len(cards)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", type=int, default=4)
    report(partial(burst, parser.parse_args().channels))
