"""Turns the driver's lines into one table: each figure's median over the rounds."""

import json
import sys
from collections import defaultdict
from statistics import median

runs = defaultdict(list)
for line in sys.stdin:
    run = json.loads(line)
    # Sayso runs wholly in its server. A peer's workflow code runs in the driver's process.
    worker = 0 if run["name"] in ("sayso", "floor") else run["peak_rss_mb"]
    run["mb"] = worker + (run["server_pss_mb"] or 0)
    runs[f"{run['name']}, {run['variant']}"].append(run)

print("| Engine | Cycles/s, 1 caller | 64 callers | Range | p50, ms | Server MB | All MB | Wrong |")
print("|---|---|---|---|---|---|---|---|")
for engine, rounds in runs.items():
    one, many, p50, server, memory = (
        median(run[figure] or 0 for run in rounds)
        for figure in ("c1_per_s", "c64_per_s", "p50_ms", "server_pss_mb", "mb")
    )
    rates = [run["c64_per_s"] for run in rounds]
    print(
        f"| {engine} | {one:.0f} | {many:.0f} | {min(rates):.0f} to {max(rates):.0f} | {p50:.1f} "
        f"| {server or ''} | {memory:.0f} | {sum(run['wrong'] for run in rounds)} |"
    )
