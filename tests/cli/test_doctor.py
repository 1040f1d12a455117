import json
from pathlib import Path

import pytest

from sayso.sandbox.company import free_port
from tests.billing import use_billing
from tests.cli.terminal import sayso


async def findings(world, *words):
    result = await sayso("doctor", *words, "--json", "-c", world.save())
    assert not result.stderr
    found = json.loads(result.stdout)
    assert result.exit_code == any(each["fix"] for each in found)
    return found


async def faults(world, *words):
    found = await findings(world, *words)
    return [f"{each['message']} {each['fix']}" for each in found if each["fix"]]


def unknown(office, letter="C"):
    return f"{letter}0NOWHERE" if office.name == "slack" else "803511102246780404"


async def test_a_sound_installation_passes_and_nothing_is_written(world):
    world.use_tickets(world.slack, address_from=world.slack.triage)
    world.use_helpdesk(world.slack)
    world.use_records(world.discord)
    billing = await use_billing(world)
    result = await sayso("doctor", "--subscription", " sub-1 ", "-c", world.save())

    assert (result.exit_code, result.output.splitlines()[-1]) == (0, "Nothing to fix.")
    assert "returns the email of the owner of subscription sub-1" in result.output
    for checked in (world.slack.review, world.slack.triage, world.discord.admin):
        assert checked in result.output
    assert "dana@example.com" not in result.output
    assert {request.method for request in world.gravitee.requests} == {"GET"}
    assert world.slack.chat.posts() == world.discord.chat.posts() == []
    assert (world.discord.chat.identifies, billing.requests, world.model.requests) == (0, [], [])
    assert [path.name for path in world.folder.iterdir()] == ["sayso.yaml"]


async def test_a_missing_slack_scope_and_channel_membership_are_named(world):
    room = world.slack.chat.add_channel("room", joined=False)
    world.use_tickets(world.slack, review_room=room)
    world.slack.chat.methods.scopes.remove("reactions:read")
    scope, channel = await faults(world)
    assert "Add the bot scope reactions:read" in scope
    assert channel == f"The bot is not in the channel {room}. Type /invite @Sayso in that channel."


async def test_a_missing_discord_intent_and_permission_are_named(world):
    channel = world.discord.chat.add_channel("muted", denied=("SEND_MESSAGES",))
    world.use_tickets(world.discord, channel=channel)
    world.discord.chat.world.content_intent = False
    intent, permission = await faults(world)
    assert "switch on Message Content Intent" in intent
    assert f"lacks Send Messages in #muted ({channel})" in permission


async def test_the_channel_for_cards_is_checked_without_any_conversation(world, office):
    world.use_chat(office)
    world.use_gravitee()
    world.config["scopes"]["apis"]["cards"] = {
        "connection": office.name,
        "channel": unknown(office),
    }
    [fault] = await faults(world)
    assert unknown(office) in fault


@pytest.mark.parametrize("account", ["none", "a bot", "unknown"])
async def test_an_approver_who_could_not_decide_in_chat_is_named(world, office, account):
    world.use_tickets(office)
    account = {"a bot": office.triage, "unknown": unknown(office, "U")}.get(account)
    world.config["people"]["priya"]["accounts"] = {office.name: account} if account else {}
    [fault] = await faults(world)
    assert "Priya Nair" in fault


async def test_an_approver_may_be_linked_by_email_and_may_not_be_deactivated(world):
    world.use_tickets(world.slack)
    world.config["connections"]["slack"]["link_by_email"] = ["example.com"]
    world.config["people"]["priya"]["accounts"] = {}
    world.slack.chat.workspace.users[world.slack.omar]["deleted"] = True
    [fault] = await faults(world)
    assert f"{world.slack.omar} (Omar Haddad) is deactivated" in fault


@pytest.mark.parametrize("permissions", ["R", ""])
async def test_a_missing_gravitee_permission_is_named(world, permissions):
    world.use_gravitee()
    world.gravitee.permissions = permissions
    [fault] = await faults(world)
    assert "Subscription: Read and Update" in fault


async def test_an_installation_that_returns_no_email_is_found_out(world):
    world.use_gravitee()
    world.gravitee.add_subscription("sub-2", None)
    assert await faults(world) == []
    [fault] = await faults(world, "--subscription", "sub-2")
    assert "no owner's email for subscription sub-2" in fault


async def test_with_several_apis_a_subscription_needs_its_connection(world):
    world.use_gravitee()
    world.config["connections"]["maps"] = world.gravitee.settings("maps-api")
    unclear = await sayso("doctor", "--subscription", "sub-1", "-c", world.save())
    assert (unclear.exit_code, "which connection" in unclear.stderr) == (1, True)
    found = await findings(world, "gravitee", "--subscription", "sub-1")
    assert "returns the email" in found[-1]["message"]
    assert "maps" not in {each["connection"] for each in found}
    assert "did you mean maps?" in (await sayso("doctor", "map", "-c", world.path)).stderr


async def test_every_unset_secret_is_named_in_one_run(world):
    world.use_tickets(world.slack)
    world.use_records(world.discord)
    world.config |= {"signing_key": {"env": "UNSET_KEY"}, "database": {"env": "UNSET_DATABASE"}}
    secrets = {"slack": "bot_token", "discord": "token", "gravitee": "token", "llm": "api_key"}
    for name, key in secrets.items():
        world.config["connections"][name][key] = {"env": f"UNSET_{name}"}
    said = " ".join(await faults(world))
    for name in (*secrets, "KEY", "DATABASE"):
        assert f"$UNSET_{name}" in said


async def test_a_signing_key_that_serve_would_refuse_is_named(world):
    world.config["signing_key"] = world.gravitee.secret("signing", "short")
    [fault] = await faults(world)
    assert "at least 32" in fault


async def test_a_wrong_token_is_named_and_never_shown(world, office):
    world.use_tickets(office)
    for name in (office.name, "gravitee"):
        settings = world.config["connections"][name]
        Path((settings.get("token") or settings["bot_token"])["file"]).write_text("wrong-canary")
    found = await faults(world)
    assert len(found) == 2
    assert all("token" in fault and "canary" not in fault for fault in found)


async def test_what_is_down_does_not_hide_the_rest(world):
    world.use_tickets(world.slack)
    world.config["database"] = f"postgresql://sayso:canary@127.0.0.1:{free_port()}/sayso"
    await world.slack.chat.go_down()
    found = await findings(world)
    assert {each["connection"] for each in found if each["fix"]} == {"(sayso)", "slack"}
    assert "The token may accept subscriptions." in [each["message"] for each in found]
    assert "canary" not in str(found)


async def test_with_the_policy_in_the_console_that_policy_is_the_one_checked(world, database):
    world.use_tickets(world.slack)
    world.config |= {"policy_source": "console", "database": database}
    await world.start()
    await world.stop()
    world.config["conversations"]["api-support"]["channel"] = "C0NOWHERE"
    found = await findings(world)
    assert found[0]["message"] == "The store answers, and is up to date."
    assert world.slack.support in str(found)
    assert "C0NOWHERE" not in str(found)
