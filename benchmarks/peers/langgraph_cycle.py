"""Governed cycle on LangGraph: interrupt() waits, Command(resume=...) approves."""

import os
from contextlib import asynccontextmanager
from typing import TypedDict

import driver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

os.environ["LANGSMITH_TRACING"] = "false"


class State(TypedDict, total=False):
    snapshot: dict
    approver: str
    outcome: str


async def gate(state: State):
    return {"approver": interrupt(state["snapshot"])}


async def execute(state: State):
    return {"outcome": await driver.check_and_accept(state["snapshot"])}


class Peer:
    def __init__(self, saver):
        builder = StateGraph(State).add_sequence([gate, execute]).add_edge(START, "gate")
        self.graph = builder.compile(checkpointer=saver)

    async def invoke(self, id, value):
        config = {"configurable": {"thread_id": id}}
        state = await self.graph.ainvoke(value, config, durability="sync")
        return state.get("outcome")

    async def propose(self, id):
        await self.invoke(id, {"snapshot": await driver.snapshot(id)})

    async def approve(self, id):
        return await self.invoke(id, Command(resume="bo"))


@asynccontextmanager
async def checkpointer(args):
    if args.variant == "sqlite":
        from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

        async with AsyncSqliteSaver.from_conn_string(args.db) as saver:
            await saver.conn.execute("PRAGMA synchronous=FULL")
            yield saver
    else:
        from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
        from psycopg.rows import dict_row
        from psycopg_pool import AsyncConnectionPool

        options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
        async with AsyncConnectionPool(args.db, min_size=16, kwargs=options, open=False) as pool:
            yield AsyncPostgresSaver(pool)


@asynccontextmanager
async def contender(args):
    async with checkpointer(args) as saver:
        await saver.setup()
        yield Peer(saver)


if __name__ == "__main__":
    driver.main("langgraph", contender, ["postgres", "sqlite"])
