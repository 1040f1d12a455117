"""Governed cycle on Restate: a workflow waits on a durable promise, a handler resolves it."""

import asyncio
from contextlib import asynccontextmanager

import driver
import restate
import uvicorn

INGRESS, ADMIN, WORKER_PORT = "http://127.0.0.1:18473", "http://127.0.0.1:18474", 18476
cycle = restate.Workflow("Cycle")


@cycle.main()
async def run(ctx: restate.WorkflowContext, snapshot: dict) -> str:
    await ctx.promise("approval").value()
    return await ctx.run_typed("execute", driver.check_and_accept, approved=snapshot)


@cycle.handler()
async def approve(ctx: restate.WorkflowSharedContext, approver: str):
    await ctx.promise("approval").resolve(approver)


class Peer:
    async def propose(self, id):
        await driver.call("POST", f"{INGRESS}/Cycle/{id}/run/send", await driver.snapshot(id))

    async def approve(self, id):
        await driver.call("POST", f"{INGRESS}/Cycle/{id}/approve/send", "bo")
        return await driver.call("GET", f"{INGRESS}/restate/workflow/Cycle/{id}/attach")


@asynccontextmanager
async def contender(args):
    config = uvicorn.Config(  # what restate.serve() runs, without the access log
        restate.app([cycle]),
        host="127.0.0.1",
        port=WORKER_PORT,
        http="zttp",
        http2=True,
        lifespan="off",
        log_level="error",
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    worker = asyncio.create_task(server.serve())
    while not server.started:
        await asyncio.sleep(0.05)
    await driver.call("POST", f"{ADMIN}/deployments", {"uri": f"http://127.0.0.1:{WORKER_PORT}"})
    try:
        yield Peer()
    finally:
        server.should_exit = True
        await worker


if __name__ == "__main__":
    driver.main("restate", contender, ["workflow"])
