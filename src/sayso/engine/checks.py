"""Checks that take too long for a page to wait. Each runs as a job and leaves its findings."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from sayso.core.actions import Finding
from sayso.core.jobs import Job
from sayso.core.refusals import Refusal
from sayso.store import checks, jobs
from sayso.store.checks import Checked
from sayso.store.commit import Writes
from sayso.store.store import Store


class Check:
    def __init__(
        self, store: Store, kind: str, make: Callable[[str], Awaitable[list[Finding]]]
    ) -> None:
        self.kind = kind
        self._store = store
        self._make = make

    async def latest(self) -> tuple[dict[str, Checked], set[str]]:
        """The results by subject, and the subjects that are being checked now."""
        return await self._store.look_up(partial(checks.latest, kind=self.kind))

    async def start(self, subjects: Iterable[str]) -> None:
        now, writes, (_, under_way) = self._store.now(), Writes(), await self.latest()
        for subject in set(subjects) - under_way:
            jobs.schedule(writes, Job(self.kind, subject, now), now)
        if writes.rows:
            await self._store.commit(writes)

    async def run(self, subject: str) -> None:
        """The job."""
        try:
            findings = await self._make(subject)
        except Refusal as refusal:
            findings = [Finding(refusal.message, "Put that right, then check again.")]
        checked = Checked(self._store.now(), findings)
        await self._store.commit(checks.put(self.kind, subject, checked))
