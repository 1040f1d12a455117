"""A Pydantic AI agent whose refunds go through Sayso. Needs an agent's token in SAYSO_TOKEN."""

from pydantic_ai import Agent, RunContext

from sayso.client import Client, Refused

agent = Agent(instructions="Help customers with their orders.")


@agent.tool
def refund(context: RunContext, order: str, cents: int) -> dict:
    """Refund an order. It has happened only if the state is `completed`."""
    arguments, call_id = {"order": order, "cents": cents}, context.tool_call_id
    try:
        # A replayed step has the same call id, so it gets the same ticket.
        ticket = Client().call("billing.refund", arguments, key=call_id, wait=600)["ticket"]
    except Refused as refusal:
        return {"state": "refused", "problem": str(refusal)}
    return {name: ticket[name] for name in ("id", "state", "result", "problem")}
