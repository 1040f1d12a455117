"""The billing stand-in, as a connection of the test world."""

from sayso.sandbox.billing import BillingStandIn


async def use_billing(world, recovery="observe", rule=None, name="billing"):
    """The scope `ops` and its agent `bot`. By default one approval makes a refund."""
    billing = await world._stack.enter_async_context(BillingStandIn())
    for order in ("A-1", "A-2", "A-3"):
        billing.add_order(order)
    world.config["connections"][name] = billing.settings(recovery)
    scope = world.config["scopes"].setdefault(
        "ops", {"approvers": ["omar", "priya"], "actions": {}}
    )
    scope["actions"][f"{name}.*"] = rule or {"approvals": 1}
    world.config["agents"]["bot"] = {"scope": "ops"}
    return billing


def refund(order="A-1", cents=900, connection="billing", **more):
    return {"action": f"{connection}.refund", "arguments": {"order": order, "cents": cents} | more}


async def approved(world, call=None, wait=20):
    return await world.decide("omar", await world.ask("bot", call or refund()), wait=wait)


async def at_rest(world, ticket):
    return await world.api("omar", f"/v1/tickets/{ticket['id']}?wait=40")
