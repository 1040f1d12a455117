"""Which policy is in force, and following it as it changes."""

import asyncio
from contextlib import suppress
from functools import partial

import structlog

from sayso.config.reader import Config, load
from sayso.core.policy import Policy
from sayso.core.references import Known, faults
from sayso.core.refusals import Refusal
from sayso.engine.gate import Gate
from sayso.store import flags, ledger, policies
from sayso.store.commit import Conflict, Writes
from sayso.store.database import StoreUnavailable
from sayso.store.policies import Version
from sayso.store.store import Store

log = structlog.get_logger()

LOOK_SECONDS = 0.5

# Set while the file rules a store that has versions, so that going back revives no old one.
_OVERRULED = "policy_overruled"


async def policy_in_force(config: Config, store: Store) -> Policy:
    if config.settings.policy_source == "file":
        return config.policy
    while True:
        number = await store.look_up(policies.newest)
        if policy := await stored_policy(store):
            return policy
        with suppress(Conflict):  # Another process seeded it just now.
            await _seed(config, store, number + 1)


async def stored_policy(store: Store) -> Policy | None:
    """The console's policy. None if the file has to seed it first."""
    if _OVERRULED in await store.look_up(flags.every):
        return None
    return await store.look_up(lambda db: policies.load(db, policies.newest(db)))


async def _seed(config: Config, store: Store, number: int) -> None:
    policy = config.policy
    if not any(person.admin for person in policy.people.values()):
        message = "policy_source: console needs a person with `admin: true`, to edit the policy"
        raise Refusal("invalid_configuration", f"{config.path}: {message}")
    version = Version(number, policy.version, "file", store.now(), "Taken from the file")
    writes = policies.add(flags.put(Writes(), _OVERRULED, None), version, policy)
    event = {"event": "policy_adopted", "version": policy.version, "by": "file"}
    await ledger.record(store, event, flags.put(writes, "policy", policy.version))


async def follow_policy(config: Config, gate: Gate, known: Known) -> None:
    """Runs until cancelled, and keeps the Gate's policy the one in force."""
    if config.settings.policy_source == "console":
        return await _follow_store(gate, known)
    if await gate.store.look_up(policies.newest):
        await gate.store.commit(flags.put(Writes(), _OVERRULED, "file"))
    await _follow_file(config, gate, known)


async def _follow_store(gate: Gate, known: Known) -> None:
    """Whoever saved a version has recorded it, so here it is only taken up."""
    applied = 0
    while True:
        with suppress(StoreUnavailable):
            number = await gate.store.look_up(policies.newest)
            if number > applied:
                policy = await gate.store.look_up(partial(policies.load, number=number))
                # This process may have saved a newer one while that was being read.
                if policy and number == await gate.store.look_up(policies.newest):
                    gate.policy, applied = policy, number
                    log.info("policy adopted", version=policy.version)
                    if fault := next(faults(policy, known), None):
                        log.warning("the policy needs mending", cause=fault.message)
        await asyncio.sleep(LOOK_SECONDS)


async def _follow_file(config: Config, gate: Gate, known: Known) -> None:
    """A file that is wrong, or half written, changes nothing."""
    applied, seen = None, None
    while True:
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
        if gate.policy.scopes and not changed.policy.scopes:
            raise Refusal("invalid_configuration", "it has no scopes, as if emptied or cut off")
        if fault := next(faults(changed.policy, known), None):
            raise Refusal("invalid_configuration", f"{fault.message} (connections need a restart)")
        if changed.policy.version != gate.policy.version:
            await gate.adopt(changed.policy)
            log.info("policy adopted", version=changed.policy.version)
    except Refusal as refusal:
        log.warning("the changed file is not in force", cause=refusal.message)
        return refusal.code != "store_unavailable"
    return True
