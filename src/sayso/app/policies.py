"""Which policy is in force, and following it as it changes."""

import asyncio
from contextlib import suppress

import structlog

from sayso.config.reader import Config, load
from sayso.core.policy import Policy
from sayso.core.references import Known, faults
from sayso.core.refusals import Refusal
from sayso.engine.gate import Gate
from sayso.store.store import Store

log = structlog.get_logger()

LOOK_SECONDS = 0.5


async def policy_in_force(config: Config, store: Store) -> Policy:
    return config.policy


async def follow_policy(config: Config, gate: Gate, known: Known) -> None:
    """Adopts a changed policy. A file that is wrong, or half written, changes nothing."""
    applied, seen = None, None
    while config.settings.policy_source == "file":
        await asyncio.sleep(LOOK_SECONDS)
        with suppress(OSError):
            status = config.path.stat()
            before, seen = seen, (status.st_mtime_ns, status.st_size, status.st_ino)
            if seen == before and seen != applied and await _reload(config, gate, known):
                applied = seen


async def _reload(config: Config, gate: Gate, known: Known) -> bool:
    """False if it is worth trying the same file again."""
    try:
        changed = await asyncio.to_thread(load, config.path)
        if fault := next(faults(changed.policy, known), None):
            raise Refusal("invalid_configuration", f"{fault.message} (connections need a restart)")
        if changed.policy.version != gate.policy.version:
            await gate.adopt(changed.policy)
            log.info("policy adopted", version=changed.policy.version)
    except Refusal as refusal:
        log.warning("the changed file is not in force", cause=refusal.message)
        return refusal.code != "store_unavailable"
    return True
