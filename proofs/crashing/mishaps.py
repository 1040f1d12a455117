"""What is done to the processes and to their database. Nothing else on the machine is touched."""

import asyncio
import random
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from proofs.fleet import Fleet, Server
from tests.postgres import Postgres

LONGER_THAN_A_LEASE = 8.0
DISK_FULL_SECONDS = 3.0


class Cluster(Postgres):
    @property
    def _pid_file(self) -> Path:
        return self._folder / "data/postmaster.pid"

    def fill_disk(self) -> None:
        postmaster = psutil.Process(int(self._pid_file.read_text().split()[0]))
        for process in (postmaster, *postmaster.children()):
            limit_files(process.pid, "0", self._user)

    def restart(self) -> None:
        """Without a checkpoint, as after a power cut. This also lifts the limit on its files."""
        with suppress(subprocess.CalledProcessError):  # A full disk ends it too, sooner or later.
            if self._pid_file.exists():
                self.stop()
        self.start()


def limit_files(pid: int, size: str, user: str | None = None) -> None:
    """At a limit of 0, each write of this process to a file fails, its log included."""
    command = ["prlimit", f"--pid={pid}", f"--fsize={size}:"]
    done = subprocess.run(command, user=user, capture_output=True, text=True)
    if done.returncode and psutil.pid_exists(pid):
        raise RuntimeError(done.stderr)


class Mishaps:
    """Each method strikes, and returns once the damage is undone."""

    def __init__(self, fleet: Fleet, cluster: Cluster | None, luck: random.Random) -> None:
        self.counts: Counter[str] = Counter()
        self._fleet = fleet
        self._cluster = cluster
        self._luck = luck

    async def strike(self, mishap: str) -> None:
        self.counts[mishap] += 1
        server = self._luck.choice(self._fleet.servers)
        if ended := [each for each in self._fleet.servers if each.ended]:
            raise RuntimeError(f"A process ended by itself:\n{ended[0].log.read_text()[-3000:]}")
        match mishap:
            case "kill":
                await server.kill()
                await server.start()
            case "freeze":
                server.freeze()
                await asyncio.sleep(LONGER_THAN_A_LEASE)
                server.thaw()
            case "database restart" if self._cluster:
                await asyncio.to_thread(self._cluster.restart)
            case "full disk":
                await self._fill_disk(server)

    async def _fill_disk(self, server: Server) -> None:
        if self._cluster:
            self._cluster.fill_disk()
            await asyncio.sleep(DISK_FULL_SECONDS)
            await asyncio.to_thread(self._cluster.restart)
        else:
            limit_files(server.pid, "0")
            await asyncio.sleep(DISK_FULL_SECONDS)
            limit_files(server.pid, "unlimited")
