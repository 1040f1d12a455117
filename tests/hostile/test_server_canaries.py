"""The server's own secrets stay in too, on PostgreSQL, while their services quote them back."""

import subprocess

from aiohttp import web
from yarl import URL

from sayso.sandbox.standin import StandIn
from tests.hostile.canaries import found_in
from tests.hostile.served import served
from tests.postgres import programs

SECRETS = {
    name: f"Canary-{name}-5e1f07c2b9d84a36a1c0ffee"
    for name in ("database", "signing", "vault", "oidc", "mcp")
}


class Indiscreet(StandIn):
    """A Vault, an OpenID provider and an MCP server that refuse, and repeat what they got."""

    tls = False

    def __init__(self):
        super().__init__()
        self.heard = ""
        self.app.router.add_get("/.well-known/openid-configuration", self._metadata)
        self.app.router.add_route("*", "/{path:.*}", self._refuse)

    async def _metadata(self, _):
        endpoints = {
            f"{name}_endpoint": f"{self.origin}/{name}" for name in ("authorization", "token")
        }
        return web.json_response({"issuer": self.origin} | endpoints)

    async def _refuse(self, request):
        said = f"{dict(request.headers)} {await request.text()}"
        self.heard += said
        error = {"error": said, "error_description": said, "errors": [said]}
        return web.json_response(error, status=400)


async def sign_in(world):
    async with world.http.get(f"{world.url}/sign-in/start", allow_redirects=False) as started:
        reply = {"code": "any", "state": URL(started.headers["Location"]).query["state"]}
    back = f"{world.url}/sign-in/callback"
    async with world.http.get(back, params=reply, cookies=started.cookies) as page:
        return await page.text()


async def test_no_secret_of_the_servers_own_gets_out(world, postgres):
    service = await world._stack.enter_async_context(Indiscreet())
    address = postgres.new_database()
    values = SECRETS | {"database": address.replace("@", f":{SECRETS['database']}@")}
    secret = {name: service.secret(name, value) for name, value in values.items()}
    world.use_gravitee()
    world.config["connections"] |= {
        "tools": {"type": "mcp", "url": f"{service.origin}/mcp", "token": secret["mcp"]},
        "other": world.gravitee.settings() | {"token": {"vault": "secret/sayso#token"}},
    }
    world.config["scopes"]["apis"]["actions"] |= {"tools.*": "allow", "other.*": "allow"}
    world.config |= {
        "database": secret["database"],
        "signing_key": secret["signing"],
        "vault": {"url": service.origin, "token": secret["vault"]},
        "sign_in": {
            "issuer": service.origin,
            "client_id": "sayso",
            "client_secret": secret["oidc"],
        },
        "log_level": "debug",
    }
    server = await served(world, "dana", "omar")

    seen = [await world.decide("omar", await world.ask(), wait=30)]
    for action in ("tools.any", "other.inspect_subscription"):
        call = {"action": action, "arguments": {"subscription_id": "sub-1"}}
        seen.append(await world.ask("dana", call, status=503))
    seen.append(await sign_in(world))
    export = world.folder / "export.jsonl"
    seen += [
        await server.command(*words) for words in (["doctor"], ["audit", "export", str(export)])
    ]
    dump = subprocess.check_output([programs() / "pg_dump", address], text=True)
    await server.kill()
    service.secret("database", f"{values['database']}_missing")
    seen.append(failed := await server.command("token", "list"))

    assert found_in(service.heard, SECRETS) == {"vault", "oidc", "mcp"}
    assert failed[0] == 1
    assert "sub-1" in dump
    for text in (str(seen), dump, export.read_text(), server.log.read_text()):
        assert found_in(text, SECRETS) == set()
