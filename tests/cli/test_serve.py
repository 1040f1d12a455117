import asyncio
import signal
import socket

import pytest

from sayso.sandbox.billing import Fault
from sayso.sandbox.process import ServerProcess
from sayso.sandbox.standin import until
from tests.billing import approved, at_rest, refund, use_billing
from tests.cli.terminal import Terminal, sayso


@pytest.fixture
async def billing(world):
    return await use_billing(world, "ask")


@pytest.fixture
async def terminal(world, billing):
    return await Terminal.beside(world)


async def test_a_port_in_use_is_named_before_any_store_is_made(world, billing):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        world.config["listen"] = f"127.0.0.1:{taken.getsockname()[1]}"
        errors = await Terminal(world, ServerProcess(world.save())).refusal("serve")
    listen = world.config["listen"]
    assert errors == f"Cannot listen on {listen}: Address already in use. Change `listen`.\n"
    assert [path.name for path in world.folder.iterdir()] == ["sayso.yaml"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
async def test_a_stop_finishes_the_write_in_flight(world, billing, terminal, number):
    billing.faults.append(fault := Fault(applied=False, status=422, held=True))
    ticket = await world.ask("bot", refund())
    waiting = asyncio.create_task(world.decide("omar", ticket, wait=40))
    await until(lambda: billing.requests)
    stopped = asyncio.create_task(terminal.server.kill(number))
    await until(lambda: terminal.logged("stopping"))
    fault.release.set()

    # Only the target's reply can say `failed`. A write that was cut short would need attention.
    assert ((await waiting)["state"], await stopped) == ("failed", 0)
    await terminal.server.start()
    assert (await at_rest(world, ticket))["state"] == "failed"
    assert len(billing.requests) == 1


async def test_a_changed_policy_is_taken_up_and_a_broken_one_is_not(world, billing, terminal):
    ticket, scope = await world.ask("bot", refund()), world.config["scopes"]["ops"]
    scope["approvers"] = ["sam"]
    world.save()
    await until(lambda: terminal.logged("policy adopted"))
    await world.decide("omar", ticket, status=404)

    scope["approvers"] = ["omar", "pryia"]
    misspelt = world.save().read_text()
    for count, text in enumerate((misspelt, "", "scopes: [", misspelt.replace("  ", "\t")), 1):
        world.path.write_text(text)
        await until(lambda n=count: len(terminal.logged("the changed file is not in force")) >= n)
        await world.decide("omar", ticket, status=404)
    assert "did you mean priya?" in terminal.logged("the changed file is not in force")[0]["cause"]

    assert (await world.decide("sam", ticket, wait=30))["state"] == "completed"
    assert len(terminal.logged("policy adopted")) == len(billing.requests) == 1


async def test_a_pause_holds_one_connections_writes_through_a_restart(world, billing):
    world.use_gravitee()
    terminal = await Terminal.beside(world)
    assert await terminal.output("pause", "billing") == "Paused: billing.\n"
    held = await approved(world, wait=0)
    assert (await world.decide("omar", await world.ask(), wait=30))["state"] == "completed"
    await terminal.server.kill()
    await terminal.server.start()
    held = await world.api("omar", f"/v1/tickets/{held['id']}?wait=3")
    assert (held["state"], billing.requests) == ("approved", [])

    assert await terminal.output("resume") == "Paused: nothing.\n"
    assert (await at_rest(world, held))["state"] == "completed"
    assert len(billing.requests) == 1


async def test_a_pause_that_would_stop_nothing_or_lift_too_much_is_refused(world, billing):
    world.use_chat(world.slack)
    file = world.save()
    assert (await sayso("pause", "-c", file)).output == "Paused: every connection.\n"
    for words, cause in [
        (("pause", "biling"), "did you mean billing?"),
        (("pause", "slack"), "slack makes no writes"),
        (("resume", ""), "no connection named"),
        (("resume", "billing"), "Every connection is paused"),
    ]:
        result = await sayso(*words, "-c", file)
        assert (result.exit_code, cause in result.stderr) == (1, True), words
