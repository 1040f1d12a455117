"""Governed cycle on Temporal: the workflow waits, a signal approves, a local activity writes."""

from contextlib import asynccontextmanager
from datetime import timedelta

import driver
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

SERVER, QUEUE = "127.0.0.1:18472", "cycle"


@activity.defn
async def execute(snapshot: dict) -> str:
    return await driver.check_and_accept(snapshot)


@workflow.defn(sandboxed=False)
class Cycle:
    def __init__(self):
        self.approver = None

    @workflow.signal
    def approve(self, approver: str):
        self.approver = approver

    @workflow.run
    async def run(self, snapshot: dict) -> str:
        await workflow.wait_condition(lambda: self.approver is not None)
        return await workflow.execute_local_activity(
            execute, snapshot, start_to_close_timeout=timedelta(seconds=10)
        )


class Peer:
    def __init__(self, client):
        self.client = client

    async def propose(self, id):
        await self.client.start_workflow(
            Cycle.run, await driver.snapshot(id), id=id, task_queue=QUEUE, request_eager_start=True
        )

    async def approve(self, id):
        handle = self.client.get_workflow_handle(id)
        await handle.signal(Cycle.approve, "bo")
        return await handle.result()


@asynccontextmanager
async def contender(args):
    client = await Client.connect(SERVER)
    async with Worker(
        client,
        task_queue=QUEUE,
        workflows=[Cycle],
        activities=[execute],
        workflow_runner=UnsandboxedWorkflowRunner(),
    ):
        yield Peer(client)


if __name__ == "__main__":
    driver.main("temporal", contender, ["local"])
