"""Governed cycle on DBOS: recv() waits, send() approves."""

import sqlite3
from contextlib import asynccontextmanager, closing

import driver
from dbos import DBOS, SetWorkflowID


@DBOS.step()
async def execute(snapshot):
    return await driver.check_and_accept(snapshot)


@DBOS.workflow()
async def cycle(snapshot):
    if await DBOS.recv_async("approval", timeout_seconds=3600) is None:
        return "expired"
    return await execute(snapshot)


class Peer:
    def __init__(self):
        self.handles = {}  # a local handle awaits the workflow's task instead of polling

    async def propose(self, id):
        snapshot = await driver.snapshot(id)
        with SetWorkflowID(id):
            self.handles[id] = await DBOS.start_workflow_async(cycle, snapshot)

    async def approve(self, id):
        handle = self.handles[id]
        await DBOS.send_async(id, "bo", "approval")
        outcome = await handle.get_result()
        self.handles.pop(id, None)
        return outcome


@asynccontextmanager
async def contender(args):
    url = f"sqlite:///{args.db}" if args.variant == "sqlite" else args.db
    config = {"name": "cycle", "system_database_url": url, "log_level": "ERROR"}
    if args.variant == "sqlite":
        config["notification_listener_polling_interval_sec"] = 0.001  # default: 1 s
        with closing(sqlite3.connect(args.db)) as db:
            db.execute("PRAGMA journal_mode=WAL")  # default: rollback journal
    DBOS(config=config)
    DBOS.launch()
    try:
        yield Peer()
    finally:
        DBOS.destroy()


if __name__ == "__main__":
    driver.main("dbos", contender, ["postgres", "sqlite"])
