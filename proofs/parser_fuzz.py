"""Runs atheris over each parser that we wrote: python -m proofs.parser_fuzz

What must hold is in tests/hostile/parsers.py. An input that breaks it, crashes the process, or
takes ten seconds or 1 GB is saved under .fuzz_cache.
"""

import argparse
import os
import re
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import atheris

FOUND = Path(".fuzz_cache")


def fuzz(check: Any, corpus: Path, seconds: int, seed: int) -> None:
    """libFuzzer ends the process when it is done, so each parser gets one of its own."""
    os.dup2(os.open(corpus.with_suffix(".log"), os.O_WRONLY | os.O_CREAT), 2)
    flags = {
        "max_total_time": seconds,
        "seed": seed,
        "timeout": 10,
        "rss_limit_mb": 1024,
        "artifact_prefix": f"{FOUND}/{check.__name__}-",
    }
    arguments = ["fuzz", str(corpus), *(f"-{name}={value}" for name, value in flags.items())]
    atheris.Setup(arguments, lambda data: check(data.decode(errors="ignore")))
    atheris.Fuzz()


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: every parser")
    parser.add_argument("--seconds", type=int, default=10, help="for each parser")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with atheris.instrument_imports(include=["sayso"]):
        from tests.hostile.parsers import PARSERS

        for check, samples in PARSERS.items():
            check(samples[0])  # So that what is imported late is instrumented too.
    checks = {check.__name__: check for check in PARSERS}
    if set(options.names) - checks.keys():
        parser.error(f"choose among {', '.join(checks)}")
    FOUND.mkdir(parents=True, exist_ok=True)
    held = True
    with tempfile.TemporaryDirectory() as folder:
        for name in options.names or checks:
            (corpus := Path(folder, name)).mkdir()
            for number, text in enumerate(PARSERS[checks[name]]):
                (corpus / str(number)).write_bytes(text.encode())
            arguments = (checks[name], corpus, options.seconds, options.seed)
            (child := get_context("fork").Process(target=fuzz, args=arguments)).start()
            child.join()
            log = corpus.with_suffix(".log").read_text(errors="replace")
            done = re.search(r"Done (\d+) runs", log) if child.exitcode == 0 else None
            print(f"{name:16}", f"held for {done[1]} inputs" if done else log[-1000:], flush=True)
            held &= bool(done)
    return held


if __name__ == "__main__":
    sys.exit(not main())
