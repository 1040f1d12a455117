"""Wiring the console."""

from functools import partial

from fastapi import FastAPI

from sayso.app.doctor import examine
from sayso.app.record import export_record, verify_record
from sayso.app.wiring import Sayso
from sayso.config.reader import Config
from sayso.conversations.linking import Linking
from sayso.conversations.rehearsal import rehearse
from sayso.core.actions import Finding
from sayso.engine.checks import Check
from sayso.engine.figures import Figures
from sayso.engine.policy_versions import PolicyVersions
from sayso.engine.sessions import Sessions
from sayso.web import console
from sayso.web.console.parts import Parts, Provider


def add_console(app: FastAPI, config: Config, sayso: Sayso) -> None:
    """Call it before `sayso` runs: it adds jobs, and a meaning that a chat message can have."""
    settings, store, gate = config.settings, sayso.store, sayso.gate
    editable = settings.policy_source == "console"
    versions = PolicyVersions(gate, sayso.connections.known)

    async def diagnose(name: str) -> list[Finding]:
        return await examine(config, sayso.connections, gate.policy, name)

    async def verify(_subject: str) -> list[Finding]:
        return await verify_record(config, store)

    health, verification = Check(store, "diagnose", diagnose), Check(store, "verify", verify)
    linking = Linking(gate, sayso.messenger, versions)
    sayso.jobs.handlers |= {
        health.kind: health.run,
        verification.kind: verification.run,
        linking.kind: partial(sayso.intake.drain, linking),
    }
    if editable:
        # First, so that a code never reaches a ticket or a model.
        sayso.intake.handlers = [linking, *sayso.intake.handlers]
    parts = Parts(
        url=settings.public_url or settings.local_url,
        gate=gate,
        sessions=Sessions(store),
        provider=Provider(**dict(settings.sign_in)) if settings.sign_in else None,
        figures=Figures(store),
        connections={name: each.type for name, each in config.connections.items()},
        chats=sayso.connections.chats,
        not_ready=sayso.not_ready,
        health=health,
        verification=verification,
        export=partial(export_record, config, store),
        versions=versions,
        editable=editable,
        offer_code=linking.offer,
        try_message=partial(rehearse, gate.catalog),
    )
    console.add_to(app, parts)
