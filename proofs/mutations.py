"""Remove each safety rule from a copy of the source, and see which checks fail."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from proofs.rules import RULES, Rule

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "src" / "sayso"
PYTEST = ("pytest", "-x", "-q", "-p", "no:cacheprovider", "-k", "not postgresql")


def without(rule: Rule, package: Path = PACKAGE) -> dict[str, str]:
    """The files that hold the rule, as they read once it is gone."""
    return rule.removed({file: (package / file).read_text() for file, _, _ in rule.edits})


@contextmanager
def removed(rule: Rule, package: Path) -> Iterator[None]:
    changed = without(rule, package)
    originals = {file: (package / file).read_text() for file in changed}
    for file, text in changed.items():
        (package / file).write_text(text)
    yield
    for file, text in originals.items():
        (package / file).write_text(text)


def run(package: Path, *words: str) -> subprocess.CompletedProcess[str]:
    """A module, with `package` in the place of the installed one."""
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    command = [sys.executable, "-m", *words]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def first_fault(package: Path, histories: int) -> str | None:
    played = run(package, "proofs.simulate", "--until-fault", f"--histories={histories}")
    found = re.search(r"^--seed (\d+): ([^:]+)", played.stdout, re.MULTILINE)
    return found and f"seed {found[1]}: {found[2]}"


def check(rules: list[Rule], package: Path, histories: int) -> bool:
    intact = run(package, *PYTEST, *dict.fromkeys(rule.test for rule in rules))
    if intact.returncode or (histories and first_fault(package, min(histories, 200))):
        print(intact.stdout, "The checks fail with every rule in place, so they show nothing.")
        return False
    missed = 0
    for rule in rules:
        with removed(rule, package):
            tested = run(package, *PYTEST, rule.test)
            simulated = rule.simulated and histories > 0
            fault = first_fault(package, histories) if simulated else None
        # An error would mean that the edit broke the program, not that a test saw the difference.
        failed = "\nFAILED " in tested.stdout
        missed += not failed or (simulated and not fault)
        print(rule.name, f"    {'caught' if failed else 'MISSED'} by {rule.test}", sep="\n")
        if simulated:
            print(f"    caught by simulation, {fault}" if fault else "    MISSED by simulation")
    print(f"{len(rules)} rules removed, {missed} missed.")
    return not missed


def main() -> None:
    parser = argparse.ArgumentParser("python -m proofs.mutations", description=__doc__)
    parser.add_argument("words", nargs="*", help="only rules whose name holds one of these")
    parser.add_argument(
        "--histories", type=int, default=5000, help="the most to simulate for a rule; 0 for none"
    )
    options = parser.parse_args()
    wanted = [word.lower() for word in options.words] or [""]
    if not (rules := [rule for rule in RULES if any(w in rule.name.lower() for w in wanted)]):
        parser.error("no rule has such a name")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory(prefix="sayso-") as folder:
        package = shutil.copytree(PACKAGE, Path(folder, "sayso"))
        sys.exit(not check(rules, package, options.histories))


if __name__ == "__main__":
    main()
