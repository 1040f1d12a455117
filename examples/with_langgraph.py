"""A LangGraph agent whose refunds go through Sayso. Needs an agent's token in SAYSO_TOKEN."""

from typing import Annotated

from langchain_core.tools import InjectedToolCallId, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from sayso.client import Client, Refused


@tool
def refund(order: str, cents: int, call_id: Annotated[str, InjectedToolCallId]) -> dict:
    """Refund an order. It has happened only if the state is `completed`."""
    arguments = {"order": order, "cents": cents}
    try:
        # A replayed step has the same call id, so it gets the same ticket.
        ticket = Client().call("billing.refund", arguments, key=call_id, wait=600)["ticket"]
    except Refused as refusal:
        return {"state": "refused", "problem": str(refusal)}
    return {name: ticket[name] for name in ("id", "state", "result", "problem")}


def build(model, checkpointer):
    model = model.bind_tools([refund])
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([refund]))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile(checkpointer)
