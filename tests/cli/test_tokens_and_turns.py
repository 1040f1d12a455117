import json

from sayso.sandbox.model import call
from tests.billing import refund, use_billing
from tests.cli.terminal import Terminal, sayso
from tests.world import posted


async def test_a_token_works_at_once_is_never_shown_again_and_ends_when_revoked(world, database):
    world.config["database"] = database
    await use_billing(world)
    terminal = await Terminal.beside(world)
    [secret] = (await terminal.output("token", "create", "--agent", "bot", "--for", "dana")).split()
    world._tokens["new"] = secret
    ticket = await world.ask("new", refund())
    assert (ticket["requested_by"], ticket["run_as"]) == ("dana", "bot")

    listed = await terminal.json("token", "list")
    [id] = [each["id"] for each in listed if (each["person"], each["agent"]) == ("dana", "bot")]
    assert secret not in json.dumps(listed)
    assert not any(secret.encode() in path.read_bytes() for path in world.folder.iterdir())

    await world.api("new", "/v1/actions")
    assert await terminal.output("token", "revoke", f"{id.swapcase()} ") == f"Revoked {id}.\n"
    await world.api("new", "/v1/actions", status=401)
    await world.api("dana", "/v1/actions")
    [row] = [line for line in (await terminal.output("token", "list")).splitlines() if id in line]
    assert row.endswith("Z")


async def test_a_mistaken_token_command_is_refused_and_makes_no_token(world):
    await use_billing(world)
    for words, cause in [
        (("create",), "Give either"),
        (("create", "--person", "omar", "--agent", "bot"), "Give either"),
        (("create", "--person", "omar", "--for", "dana"), "Give either"),
        (("create", "--person", "Omar"), "did you mean omar?"),
        (("create", "--agent", "omar"), "no agent named omar"),
        (("create", "--agent", "bot", "--for", ""), "no person named"),
        (("revoke", "sayso_pasted-by-mistake"), "No live token has that id"),
    ]:
        result = await sayso("token", *words, "-c", world.save())
        assert (result.exit_code, result.stdout, cause in result.stderr) == (1, "", True), words
    assert json.loads((await sayso("token", "list", "--json", "-c", world.path)).stdout) == []


async def test_turns_read_the_same_through_the_server_and_from_the_store(world):
    office = world.discord
    world.use_records(office)
    terminal = await Terminal.beside(world)
    world.model.script(
        call("setspark_record_create", {"type": "risk", "properties": {"title": "Flood"}}),
        call("setspark_record_delete", {"id": "RI-1"}),
        "Noted.",
    )
    message = await office.chat.say(office.dana, office.admin, "Note a risk:\n\x1b[2Jflood")
    await posted(office, "Noted.")

    [turn] = await terminal.json("turns", "list", by="omar")
    made, refused = turn["calls"]
    assert (made["key"], made["revision"]) == (f"sage:{message}:0", 1)
    assert refused["refusal"]["code"] == "unknown_action"
    _, row = (await terminal.output("turns", "list", by="dana")).splitlines()
    assert row.endswith("Note a risk: <U+001B>[2Jflood")
    assert made["key"] in await terminal.output("turns", "show", turn["id"], by="omar")
    assert await terminal.json("turns", "list", by="sam") == []
    assert "(not_found)" in await terminal.refusal("turns", "show", turn["id"], by="sam")

    await terminal.server.kill()
    assert await terminal.json("turns", "show", f" {turn['id'].swapcase()}") == turn
    assert "no such turn" in await terminal.refusal("turns", "show", "0" * 16)
