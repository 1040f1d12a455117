"""What Sayso adds to an allowed read: the official client reads a file, directly and through /mcp.

The server is the real filesystem one, which `.ci/mcp-servers` installs. The two ways take turns,
so that a busy moment slows both.
"""

import asyncio
import statistics
import sys
import time
from pathlib import Path

import httpx2
import psutil
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from sayso.sandbox.company import Company
from sayso.sandbox.process import ServerProcess

SERVER = Path(__file__).parents[1] / ".tools/mcp/node_modules/.bin/mcp-server-filesystem"
WARM_UP, CALLS = 200, 2000
TEXT = "A line of an ordinary note.\n" * 40


async def milliseconds(client: Client, tool: str, file: Path) -> float:
    began = time.perf_counter()
    result = await client.call_tool(tool, {"path": str(file)})
    took = time.perf_counter() - began
    assert result.content[0].text == TEXT, result
    return took * 1000


async def main() -> None:
    async with Company() as company:
        file = company.folder.resolve() / "docs/note.txt"
        file.parent.mkdir()
        file.write_text(TEXT)
        command = [str(SERVER), str(file.parent)]
        company.config |= {
            "connections": {
                "files": {"type": "mcp", "command": command, "reads": ["read_text_file"]}
            },
            "scopes": {"ops": {"approvers": ["omar"], "actions": {"files.*": {"approvals": 1}}}},
            "agents": {"bot": {"scope": "ops", "calls_per_minute": 10**6}},
        }
        async with ServerProcess(company.save()) as sayso:
            _, token, _ = await sayso.command("token", "create", "--agent", "bot")
            headers = {"Authorization": f"Bearer {token.strip()}"}
            async with (
                httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
                Client(streamable_http_client(f"{sayso.url}/mcp", http_client=http)) as gated,
                Client(StdioServerParameters(command=command[0], args=command[1:])) as direct,
            ):
                pairs = [
                    (
                        await milliseconds(direct, "read_text_file", file),
                        await milliseconds(gated, "files_read_text_file", file),
                    )
                    for _ in range(WARM_UP + CALLS)
                ]
            resident = psutil.Process(sayso.pid).memory_info().rss
    alone, through = (
        statistics.quantiles(way, n=100) for way in zip(*pairs[WARM_UP:], strict=True)
    )
    print(f"{f'{CALLS} reads, in ms':<24}{'p50':>8}{'p99':>8}")
    print(f"{'direct, on stdio':<24}{alone[49]:8.2f}{alone[98]:8.2f}")
    print(f"{'through /mcp':<24}{through[49]:8.2f}{through[98]:8.2f}")
    print(f"{'added (target: under 5)':<24}{through[49] - alone[49]:8.2f}")
    print(f"Sayso's memory afterwards, without the server's: {resident / 2**20:.0f} MB")


if __name__ == "__main__":
    if not SERVER.exists():
        sys.exit("Run .ci/mcp-servers first.")
    asyncio.run(main())
