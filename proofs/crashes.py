"""Kill and freeze real processes while they take tickets, and count what the target received."""

import argparse
import asyncio
import shutil
import sys
import time
from collections import Counter
from contextlib import nullcontext

from proofs.crashing.mishaps import Cluster
from proofs.crashing.run import run
from tests.postgres import programs

STORES = {"postgresql": "Three processes on PostgreSQL", "sqlite": "One process on SQLite"}
FAULTS_SHOWN = 20


def prove(store: str, tickets: int, mishaps: int, seed: int) -> bool:
    print(STORES[store], flush=True)
    began = time.monotonic()
    with Cluster() if store == "postgresql" else nullcontext() as cluster:
        report = asyncio.run(run(tickets, mishaps, cluster, seed))
    rows = {
        "mishaps": _listed(report.mishaps),
        "clients tried again": _listed(report.retries),
        "tickets": f"{report.states.total():,}: {_listed(report.states)}",
        "needed attention": report.states["needs_attention"],
        "accepts received": f"{report.posts:,}",
        "seconds": round(time.monotonic() - began),
        "faults": len(report.faults),
    }
    for name, value in rows.items():
        print(f"  {name:<20} {value}")
    for fault in report.faults[:FAULTS_SHOWN]:
        print(f"    {fault}")
    return not report.faults


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.most_common())


def main() -> None:
    parser = argparse.ArgumentParser("python -m proofs.crashes", description=__doc__)
    parser.add_argument("--tickets", type=int, default=2000, help="for each store; default: 2000")
    parser.add_argument("--mishaps", type=int, default=20, help="default: 20; each kind has one")
    parser.add_argument("--store", choices=STORES, help="default: both")
    parser.add_argument("--seed", type=int, default=0, help="it fixes the order of the mishaps")
    options = parser.parse_args()
    stores = [options.store] if options.store else list(STORES)
    if options.tickets < 1:
        parser.error("--tickets must be at least 1")
    if not shutil.which("prlimit"):
        parser.error("the full disk is made with Linux's prlimit, from util-linux")
    if "postgresql" in stores and not programs():
        parser.error("PostgreSQL's initdb was not found. Install it, or use --store sqlite")
    held = [prove(store, options.tickets, options.mishaps, options.seed) for store in stores]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
