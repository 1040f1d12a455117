"""Slack's Web API through its SDK: one try for each call, bounded, and never logged."""

import logging
import re
from collections.abc import Mapping
from functools import cached_property

import aiohttp
from msgspec import Struct
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from sayso.chat.slack.settings import Settings
from sayso.core.chat import ChatError, ChatRefused, Gone, RateLimited
from sayso.core.refusals import Unavailable
from sayso.core.values import MAX_BODY_BYTES, Json, JsonObject
from sayso.net.secrets import Secret
from sayso.net.transport import KEEPALIVE_SECONDS, is_loopback, trust

HEARTBEAT_SECONDS = 10.0
MAX_RETRY_AFTER_SECONDS = 3600

_GONE = {
    "cannot_dm_bot",
    "cant_update_message",
    "edit_window_closed",
    "message_not_found",
    "thread_not_found",
    "user_disabled",
    "user_not_found",
    "user_not_visible",
}
# Any other code, such as `internal_error`, may follow a partial success.
_REFUSED = {
    "access_denied",
    "account_inactive",
    "block_mismatch",
    "channel_not_found",
    "ekm_access_denied",
    "expired_trigger_id",
    "invalid_arguments",
    "invalid_auth",
    "invalid_blocks",
    "is_archived",
    "messages_tab_disabled",
    "missing_scope",
    "msg_blocks_too_long",
    "msg_too_long",
    "no_permission",
    "no_text",
    "not_allowed_token_type",
    "not_authed",
    "not_in_channel",
    "restricted_action",
    "token_expired",
    "token_revoked",
    "user_not_in_channel",
}

# The SDK logs whole requests and replies. No logging configuration can reach this logger.
_SILENT = logging.Logger("slack_sdk", logging.CRITICAL + 1)


class ReplyTooLarge(ChatError):
    pass


class Bot(Struct, frozen=True, kw_only=True):
    """Who we are in the workspace."""

    user: str
    bot_id: str
    team: str
    enterprise: str | None = None
    scopes: frozenset[str] | None = None


class _BoundedResponse(aiohttp.ClientResponse):
    async def read(self) -> bytes:
        if self._body is None:
            body = bytearray()
            while chunk := await self.content.readany():
                body += chunk
                if len(body) > MAX_BODY_BYTES:
                    self.close()
                    raise ReplyTooLarge("Slack sent a reply of over 1 MB")
            self._body = bytes(body)
        return self._body


async def _once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Left alone, aiohttp follows redirects and repeats a GET after a dropped connection."""
    try:
        response = await send(request)
    except aiohttp.ClientError as error:
        raise _failure(error) from None
    if 300 <= response.status < 400:
        response.close()
        raise ChatError("Slack answered with a redirect")
    return response


def _failure(error: Exception) -> ChatError:
    """Our own words only: the SDK's errors quote the reply, and aiohttp's the address."""
    match error:
        case ChatError():
            return error
        case Unavailable():
            return ChatError(error.message)
        case SlackApiError(response=AsyncSlackResponse() as reply):
            return _refusal(reply.status_code, reply.headers, reply.data)
        case aiohttp.ClientSSLError():
            return ChatError("the certificate of Slack could not be verified")
        case aiohttp.ClientConnectorError():
            return ChatError("Slack could not be reached")
        case TimeoutError():
            return ChatError("Slack did not answer in time")
    return ChatError(f"Slack gave no usable reply ({type(error).__name__})")


def _refusal(status: int, headers: Mapping[str, str], data: Json) -> ChatError:
    code = str(data.get("error")) if isinstance(data, dict) else ""
    if status == 429 or code in ("ratelimited", "rate_limited"):
        wait = re.fullmatch(r"[0-9]+(\.[0-9]+)?", headers.get("Retry-After", ""))
        return RateLimited(min(float(wait[0]), MAX_RETRY_AFTER_SECONDS) if wait else 30)
    if status != 200 or not re.fullmatch(r"[a-z_]{1,60}", code):
        return ChatError(f"Slack gave no usable reply (HTTP {status})")
    return (Gone if code in _GONE else ChatRefused if code in _REFUSED else ChatError)(code)


def text_at(data: Json, *path: str) -> str:
    """A string that a reply must hold."""
    for name in path:
        data = data.get(name) if isinstance(data, dict) else None
    if not data or not isinstance(data, str):
        raise ChatError(f"Slack's reply has no {'.'.join(path)}")
    return data


class Api:
    """Raises only `ChatError`. When Slack names an error, the text is exactly its code."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._bot: Bot | None = None

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        try:
            context = trust(self._settings.ca_file)
        except OSError:
            raise ChatError("the ca_file for Slack cannot be read") from None
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=KEEPALIVE_SECONDS, ssl=context
            ),
            timeout=aiohttp.ClientTimeout(total=self._settings.timeout),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=self._settings.proxy,
            middlewares=[_once],
            response_class=_BoundedResponse,
        )

    async def call(self, method: str, **arguments: Json) -> JsonObject:
        """Call a method, such as `chat.update`, as the bot."""
        return (await self._request(method, self._settings.bot_token, arguments))[0]

    async def _request(
        self, method: str, secret: Secret, arguments: JsonObject
    ) -> tuple[JsonObject, Mapping[str, str]]:
        try:
            token = await secret.read()
            client = AsyncWebClient(
                token,
                base_url=self._settings.api_url,
                session=self._session,
                logger=_SILENT,
                retry_handlers=[],
            )
            client.proxy = self._settings.proxy  # The SDK has taken the environment's.
            if method == "apps.connections.open":
                arguments = {"app_token": token}
            reply = await getattr(client, method.replace(".", "_"))(**arguments)
            return dict(reply.data), reply.headers
        except Exception as error:
            raise _failure(error) from None

    async def bot(self, *, afresh: bool = False) -> Bot:
        if afresh or self._bot is None:
            data, headers = await self._request("auth.test", self._settings.bot_token, {})
            if not data.get("bot_id"):
                # With a person's token we would post as them, and take their words for our own.
                raise ChatRefused("not_allowed_token_type")
            scopes = headers.get("X-OAuth-Scopes")
            self._bot = Bot(
                user=text_at(data, "user_id"),
                bot_id=text_at(data, "bot_id"),
                team=text_at(data, "team_id"),
                enterprise=data.get("enterprise_id"),
                scopes=None if scopes is None else frozenset(scopes.replace(",", " ").split()),
            )
        return self._bot

    async def socket_url(self) -> str:
        data, _ = await self._request("apps.connections.open", self._settings.app_token, {})
        return text_at(data, "url")

    async def open_socket(self) -> aiohttp.ClientWebSocketResponse:
        """The SDK's socket client has a session of its own, never backs off and hides its gaps."""
        try:
            url = URL(await self.socket_url())
            if url.scheme != "wss" and not is_loopback(url.host or ""):
                raise ChatError("Slack offered a socket without TLS")
            return await self._session.ws_connect(url, heartbeat=HEARTBEAT_SECONDS)
        except Exception as error:
            raise _failure(error) from None

    async def close(self) -> None:
        if session := self.__dict__.pop("_session", None):
            await session.close()
