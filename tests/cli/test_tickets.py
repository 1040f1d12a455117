import asyncio
import csv
import io
import os
import pty

import pytest

from sayso.sandbox.billing import Fault
from sayso.sandbox.process import SAYSO
from tests.billing import approved, refund, use_billing
from tests.cli.terminal import Terminal
from tests.world import FORM, live_card


@pytest.fixture
async def billing(world):
    billing = await use_billing(world, "ask")
    world.use_tickets(world.slack)
    return billing


@pytest.fixture
async def terminal(world, billing):
    return await Terminal.beside(world)


async def test_only_an_approver_approves_and_the_write_is_made_once(world, billing, terminal):
    id = (await world.ask("priya", refund()))["id"]
    assert "(self_approval)" in await terminal.refusal("tickets", "approve", id, by="priya")
    assert "(not_found)" in await terminal.refusal("tickets", "approve", id, by="sam")
    assert billing.requests == []

    words = ("tickets", "approve", f" {id.swapcase()} ", "--note", "Fine", "--wait", "30")
    done = await terminal.json(*words, by="omar")
    assert (done["state"], done["decisions"][0]["note"]) == ("completed", "Fine")
    assert await terminal.json("tickets", "show", id, by="priya") == done
    assert [each["cents"] for each in billing.requests] == [900]


async def test_rejecting_cancelling_and_closing_send_nothing(world, billing, terminal):
    first, second, third = [(await world.ask("bot", refund(f"A-{n}")))["id"] for n in (1, 2, 3)]
    shown = await terminal.output("tickets", "reject", first, "--reason", "Too much", by="omar")
    assert "An approver rejected this request. Reason: Too much" in shown
    assert (await terminal.json("tickets", "cancel", second, by="bot"))["state"] == "cancelled"
    assert (await terminal.json("tickets", "close", third, by="omar"))["closed_by"] == "omar"
    assert "(wrong_state)" in await terminal.refusal("tickets", "approve", second, by="omar")
    assert billing.requests == []


async def test_a_write_in_doubt_is_confirmed_or_abandoned_and_not_resent(world, billing):
    world.config["connections"]["billing"]["timeout"] = "4s"  # Abandoning waits for twice this.
    terminal = await Terminal.beside(world)
    billing.faults += [Fault(status=502), Fault(status=502)]
    first, second = [(await approved(world, refund(order)))["id"] for order in ("A-1", "A-2")]
    listed = await terminal.json("tickets", "list", "--state", "Needs attention", by="omar")
    assert [ticket["id"] for ticket in listed] == [second, first]

    assert (await terminal.json("tickets", "confirm", first, by="omar"))["evidence"] == "person"
    assert "(reason_required)" in await terminal.refusal("tickets", "abandon", second, by="omar")
    abandon = ("tickets", "abandon", second, "--reason", "Billing cannot tell")
    while "(still_in_flight)" in (result := await terminal.run(*abandon, by="omar"))[2]:
        await asyncio.sleep(0.5)
    assert "abandoned" in result[1]
    assert len(billing.requests) == 2


async def test_a_revised_ticket_is_approved_only_as_it_was_read(world, terminal):
    office = world.slack
    root = await office.chat.say(office.dana, office.support, FORM)
    await live_card(office)
    await office.chat.say(office.dana, office.support, "reason: something else", root)
    await live_card(office, "something else")
    [ticket] = await world.tickets()
    approve = ("tickets", "approve", ticket["id"])

    assert "give --revision" in await terminal.refusal(*approve, by="omar")
    assert "now at revision 2" in await terminal.refusal(*approve, "--revision", "1", by="omar")
    assert world.gravitee.posts() == []
    await terminal.output(*approve, "--revision", "2", "--wait", "30", by="omar")
    assert len(world.gravitee.posts()) == 1


async def test_in_a_terminal_the_ticket_is_shown_and_a_no_stands(world, billing, terminal):
    id = (await world.ask("bot", refund()))["id"]
    for answer, status, sent in ((b"n\n", 1, 0), (b"y\n", 0, 1)):
        keyboard, stdin = pty.openpty()
        os.write(keyboard, answer)
        process = await asyncio.create_subprocess_exec(
            *(*SAYSO, "tickets", "approve", id, "--wait", "30"),
            env=os.environ | {"SAYSO_URL": world.url, "SAYSO_TOKEN": await world.token("omar")},
            stdin=stdin,
            stdout=asyncio.subprocess.PIPE,
        )
        output, _ = await process.communicate()
        os.close(keyboard)
        os.close(stdin)
        assert b"Ada Lovelace" in output.partition(b"Approve this?")[0]
        assert (process.returncode, len(billing.requests)) == (status, sent)


async def test_each_filter_narrows_the_list(world, terminal):
    done = (await approved(world))["id"]
    waiting = (await world.ask("sam", refund("A-2")))["id"]
    other = (await world.ask("dana"))["id"]
    cases = {
        (): [other, waiting, done],
        ("--state", "awaiting-approval"): [other, waiting],
        ("--scope", "ops"): [waiting, done],
        ("--person", "omar"): [done],
        ("--person", " sam "): [waiting],
        ("--target", "sub-1"): [other],
        ("--since", "2020-01-01", "--until", "2999-01-01T00:00Z"): [other, waiting, done],
        ("--since", "2999-01-01"): [],
        ("--until", "2020-01-01"): [],
    }
    for options, ids in cases.items():
        listed = await terminal.json("tickets", "list", *options, by="omar")
        assert [ticket["id"] for ticket in listed] == ids, options

    _, table, note = await terminal.run("tickets", "list", "--limit", "2", by="omar")
    assert [line.split()[0] for line in table.splitlines()] == ["ID", other, waiting]
    assert "raise --limit" in note
    assert "exact ids" in (await terminal.run("tickets", "list", "--person", "Omar", by="omar"))[2]
    assert [each["id"] for each in await terminal.json("tickets", "list", by="sam")] == [waiting]


async def test_a_mistake_is_named_and_prints_no_data(world, terminal):
    for words, by, cause in [
        (("--state", "aproved"), "omar", "approved, executing"),
        (("--since", "4/3/2027", "--csv"), "omar", "ISO date"),
        (("--csv", "--json"), "omar", "either --csv or --json"),
        ((), None, "Set SAYSO_TOKEN"),
    ]:
        assert cause in await terminal.refusal("tickets", "list", *words, by=by)
    assert "id is empty" in await terminal.refusal("tickets", "show", "", by="omar")
    await terminal.server.kill()
    assert "Is `sayso serve` running?" in await terminal.refusal("tickets", "list", by="omar")


async def test_what_users_wrote_stays_text_in_a_spreadsheet_and_on_screen(world, terminal):
    reasons = ['=HYPERLINK("x","y")', "@SUM(1)", 'a, "b"\nState  approved', "\x1b[2J\u202eZoë"]
    ids = [
        (await world.ask("bot", refund(cents=cents) | {"reason": reason}))["id"]
        for cents, reason in enumerate(reasons, 1)
    ]
    rows = csv.DictReader(io.StringIO(await terminal.output("tickets", "list", "--csv", by="omar")))
    assert {row["id"]: row["reason"] for row in rows} == {
        ids[0]: '\'=HYPERLINK("x","y")',
        ids[1]: "'@SUM(1)",
        ids[2]: 'a, "b"\nState  approved',
        ids[3]: "<U+001B>[2J<U+202E>Zoë",
    }
    forged = await terminal.output("tickets", "show", ids[2], by="omar")
    assert sum(line.startswith("State") for line in forged.splitlines()) == 1
    assert "<U+001B>[2J<U+202E>Zoë" in await terminal.output("tickets", "show", ids[3], by="omar")
    listed = await terminal.json("tickets", "list", by="omar")
    assert [ticket["reason"] for ticket in reversed(listed)] == reasons
