"""Runs schemathesis over the API of a real server on loopback: python -m proofs.api_fuzz

It fails on a server error, on a route that answers without a token, on an exception in the
server's log, and on any write that reaches the target, since nobody approves one.
"""

import argparse
import asyncio
import sys

import aiohttp

from sayso.sandbox.billing import BillingStandIn
from sayso.sandbox.company import Company
from sayso.sandbox.process import ServerProcess

REFUND = {"action": "billing.refund", "arguments": {"order": "A-1", "cents": 900}}

# Made-up ids find only 404s, so part of the run is given a ticket that exists.
WITH_A_TICKET = '"path.id" = "{id}"\n'
# Or a ticket that stays open would hold each request for up to a minute.
NO_WAITING = '[parameters]\n"query.wait" = "0"\n'


async def fuzz(examples: int, seed: int) -> bool:
    async with Company() as company, BillingStandIn() as billing:
        billing.add_order("A-1")
        company.config["connections"]["billing"] = billing.settings()
        actions = {"billing.*": {"approvals": 2}}
        company.config["scopes"]["ops"] = {"approvers": ["omar", "priya"], "actions": actions}
        company.config["agents"]["bot"] = {"scope": "ops"}
        async with ServerProcess(company.save()) as server:
            bot, omar = [
                (await server.command("token", "create", *owner))[1].strip()
                for owner in (("--agent", "bot"), ("--person", "omar"))
            ]
            known = WITH_A_TICKET.format(id=await _ticket(server.url, bot))
            statuses = []
            for token, settings in ((bot, ""), (omar, known)):
                (company.folder / "schemathesis.toml").write_text(NO_WAITING + settings)
                run = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-m", "schemathesis.cli"),
                    *("run", f"{server.url}/openapi.json"),
                    *("--header", f"Authorization: Bearer {token}"),
                    *("--checks", "not_a_server_error,ignored_auth"),
                    *("--include-path-regex", "^/v1/"),
                    *("--max-examples", str(examples), "--seed", str(seed)),
                    *("--request-timeout", "70", "--warnings", "off"),
                    cwd=company.folder,
                )
                statuses.append(await run.wait())
            raised = [line for line in server.log.read_text().splitlines() if '"exception"' in line]
    print(*raised[:5], sep="\n")
    print(f"Exceptions in the log: {len(raised)}. Writes at the target: {len(billing.requests)}.")
    return not (any(statuses) or raised or billing.requests)


async def _ticket(url: str, token: str) -> str:
    headers = {"Authorization": f"Bearer {token}"}
    async with aiohttp.request("POST", f"{url}/v1/calls", json=REFUND, headers=headers) as reply:
        return str((await reply.json())["ticket"]["id"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=100, help="for each route")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sys.exit(not asyncio.run(fuzz(options.examples, options.seed)))
