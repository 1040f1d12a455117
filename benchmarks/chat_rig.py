"""What the chat benchmarks share. The stand-ins run here, and the server in its own process."""

import asyncio
import math
import sys

import psutil
import uvloop

from sayso.cli.common import print_table


def report(*measurements):
    """Each yields rows of what was measured, its figure, its target, and whether that was met."""

    async def measure():
        return [row for measurement in measurements async for row in measurement()]

    print_table(
        ("Measure", "Result", "Target", "Met"),
        [
            (*row, {True: "yes", False: "NO", None: None}[met])
            for *row, met in uvloop.run(measure())
        ],
    )


def timing(name, seconds, limit=None):
    target = limit and f"under {limit * 1000:,.0f} ms"
    return name, f"{seconds * 1000:,.1f} ms", target, limit and seconds < limit


def count(name, found, wanted=None):
    return name, f"{found:,}", wanted, None if wanted is None else found == wanted


def percentile(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def cpu_seconds(server):
    """Unlike the clock, this says much the same on a busy machine."""
    times = psutil.Process(server.pid).cpu_times()
    return times.user + times.system


def progress(text):
    print(text, file=sys.stderr)


async def eventually(condition, seconds=90):
    """Whether it came true. It looks rarely, since looking takes the stand-ins' time."""
    for _ in range(int(seconds * 4)):
        if condition():
            return True
        await asyncio.sleep(0.25)
    return False


async def settled(chat):
    """Until the server has asked nothing of the platform for a second."""
    seen = None
    while seen != (seen := len(chat.requests)):
        await asyncio.sleep(1)


async def ask(company, office, channel, number):
    """Dana asks for a subscription of its own. Returns the thread."""
    company.gravitee.add_subscription(f"sub-{number}", "dana@example.com")
    form = f"subscription: sub-{number}\nexpires: 30d\nreason: nightly billing"
    return await office.chat.say(office.dana, channel, form)


def live_cards(office, channel):
    return [post for post in office.chat.posts(channel) if "approve" in post.buttons]


def channels_like(company, office, conversation, wanted):
    """The conversation's channel, and as many copies of it as make up the number."""
    conversations = company.config["conversations"]
    channels = [conversations[conversation]["channel"]]
    for number in range(1, wanted):
        channels.append(office.chat.add_channel(f"more-{number}"))
        conversations[f"more-{number}"] = conversations[conversation] | {"channel": channels[-1]}
    return channels
