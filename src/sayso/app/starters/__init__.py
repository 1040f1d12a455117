"""`sayso init`: the smallest file for each job, and the steps from there to a running service."""

import json
import os
import shlex
from importlib.resources import files
from pathlib import Path
from typing import Literal

from sayso.chat.discord import invite_link
from sayso.chat.slack import manifest
from sayso.config.listening import DEFAULT_LISTEN, local_url
from sayso.core.refusals import Refusal
from sayso.web.mcp import client_snippet

Job = Literal["tickets", "records", "mcp"]

MANIFEST = "slack-manifest.json"


def write(job: Job, path: Path) -> list[Path]:
    """The files that were written. If one is in the way, none is."""
    texts = {path: files(__name__).joinpath(f"{job}.yaml").read_text("utf-8")}
    if job == "tickets":
        texts[path.parent / MANIFEST] = json.dumps(manifest(), indent=2) + "\n"
    if taken := next(filter(os.path.lexists, texts), None):
        message = f"{taken} exists, so nothing was written. Move it, or give -c."
        raise Refusal("cannot_write", message)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for each, text in texts.items():
            with each.open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        raise Refusal("cannot_write", f"{error.filename or path}: {error.strerror}") from None
    return list(texts)


def next_steps(job: Job, path: Path, application: str | None) -> list[str]:
    """`application` is the id of a Discord application, if there is one yet."""

    def sayso(words: str) -> str:
        option = "" if path == Path("sayso.yaml") else f" -c {shlex.quote(str(path))}"
        return f"`sayso {words}{option}`"

    fill = f"Fill in the blanks in {path}, until {sayso('check')} passes."
    if job == "tickets":
        return [
            'At https://api.slack.com/apps, choose "Create New App", then "From a manifest", and '
            f"paste {path.parent / MANIFEST}.",
            "Install the app, and export its Bot User OAuth Token (xoxb-...) as SLACK_BOT_TOKEN.",
            "Under Basic Information, make an app-level token with the scope connections:write, "
            "and export it (xapp-...) as SLACK_APP_TOKEN.",
            "Type /invite @Sayso in the channel where people will ask.",
            "In Gravitee, give a service account a role on the API with Subscription: Read and "
            "Update, and export its token as GRAVITEE_TOKEN.",
            fill,
            f"Run {sayso('doctor --subscription ID')} with any subscription's id, "
            f"then {sayso('serve')}.",
        ]
    if job == "records":
        whose = "" if application else ", with the application's id in place of APPLICATION_ID"
        return [
            "At https://discord.com/developers/applications, make an application. On its Bot page, "
            "switch on Message Content Intent, and export the token as DISCORD_TOKEN.",
            f"Add the bot to your server{whose}:\n{invite_link(application or 'APPLICATION_ID')}",
            "Export your model provider's key as MODEL_API_KEY.",
            fill,
            f"Run {sayso('doctor')}, then {sayso('serve')}, and mention the bot in its channel.",
        ]
    return [
        fill,
        f"Run {sayso('doctor')}, then {sayso('serve')}.",
        f"Make a token with {sayso('token create --agent assistant')}, and put it in your MCP "
        f"client's settings:\n{client_snippet(local_url(DEFAULT_LISTEN))}",
        f"To approve what the agent asks for, open the link from {sayso('sign-in approver')}.",
    ]
