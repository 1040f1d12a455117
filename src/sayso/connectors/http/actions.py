"""Declared requests as reads and writes. All that can be worked out at load is."""

from pydantic import BaseModel

from sayso.connectors.http.declarations import Declaration, Inspect, Send
from sayso.connectors.http.fields import picked, tree
from sayso.connectors.http.service import NotFound, Service, document_of
from sayso.connectors.http.templates import PathTemplate, Template, text_of
from sayso.core.actions import (
    Action,
    Context,
    Done,
    Failed,
    NotSent,
    Outcome,
    Read,
    Recovery,
    Unknown,
    Write,
)
from sayso.core.conditions import holds
from sayso.core.refusals import Refusal
from sayso.core.text import shortened
from sayso.core.values import JsonObject
from sayso.net.transport import REFUSALS, NeverLeft, NoReply, Reply

# Only these judge the request itself. Any other may come from a gateway that never saw its key,
# or mean that the first request under that key is still running.
AFTER_THE_KEY = frozenset({400, 402, 422})
NOBODYS_KEY = "a-key-that-was-never-sent"


class Reading:
    def __init__(self, inspect: Inspect) -> None:
        self.path = PathTemplate(inspect.path)
        self.fields = tree(inspect.show)


class Declared(Action[BaseModel]):
    def __init__(self, service: Service, declared: Declaration) -> None:
        self.arguments = declared.model()
        self.description = declared.description or ""
        self._service = service

    def parse(self, arguments: JsonObject) -> BaseModel:
        # Models write null for an optional argument that they mean to leave out.
        return super().parse({k: value for k, value in arguments.items() if value is not None})


class HttpRead(Declared, Read[BaseModel]):
    def __init__(self, service: Service, declared: Declaration, inspect: Inspect) -> None:
        super().__init__(service, declared)
        self._reading = Reading(inspect)

    async def read(self, args: BaseModel, context: Context) -> JsonObject:
        document = await self._service.read(self._reading.path.filled(_values(args)))
        return picked(document, self._reading.fields)


class HttpWrite(Declared, Write[BaseModel]):
    def __init__(self, service: Service, declared: Declaration, send: Send) -> None:
        super().__init__(service, declared)
        # Connections to one server share claims, however they divide a path with their `url`.
        self.system = service.origin
        if declared.done_when:
            self.recovery = Recovery.OBSERVE
        elif declared.idempotency_header:
            self.recovery = Recovery.SAME_KEY
        self._send = send
        self._path = PathTemplate(send.path)
        self._fields = tree(send.show)
        self._in_body = declared.body_arguments
        self._key_headers = [*filter(None, (declared.idempotency_header, send.key_header))]
        self._refusals = REFUSALS.union(send.refused)
        self._reading = Reading(declared.inspect) if declared.inspect else None
        self._done_when = declared.done_when
        self._summary = Template(declared.summary) if declared.summary else None

    def resolve(self, args: BaseModel, now: float) -> BaseModel:
        self._path.filled(_values(args))  # Refuses what cannot be sent before anyone is asked.
        return args

    def target(self, args: BaseModel) -> str | None:
        if self._reading is None:
            return None
        # A fixed pair such as `expand=all` does not make it another thing.
        return self._service.base_path + self._reading.path.filled(_values(args), fixed_pairs=False)

    async def inspect(self, args: BaseModel, context: Context) -> JsonObject | None:
        if self._reading is None:
            return None
        values = _values(args)
        target = await self._service.read(self._reading.path.filled(values))
        if self._shows_done(target, values, context.key):
            raise Refusal("already_done", "The target already shows this change.")
        return picked(target, self._reading.fields)

    async def send(self, args: BaseModel, context: Context) -> Outcome:
        send, values, key = self._send, _values(args), context.key or ""
        body = {name: values[name] for name in self._in_body if name in values} | send.body
        if send.key_field:
            body[send.key_field] = key
        try:
            reply = await self._service.request(
                send.method,
                self._path.filled(values),
                body if body or send.method != "DELETE" else None,
                dict.fromkeys(self._key_headers, key),
                context.may_send,
            )
        except NeverLeft as error:
            return NotSent(error.message)
        except NoReply as error:
            return Unknown(error.message)
        return self._outcome(reply)

    async def observe(self, args: BaseModel, context: Context) -> Outcome:
        values, target = _values(args), None
        try:
            if self._reading:
                target = await self._service.read(self._reading.path.filled(values))
        except NotFound:
            pass  # `target == null` is how a deletion is seen.
        if not self._shows_done(target, values, context.key):
            return Unknown(f"{self._service.name} does not show the change.")
        # A condition that would hold under any key proves nothing about whose write it was.
        return Done(ours=not self._shows_done(target, values, None))

    def idempotency_key(self, context: Context) -> str | None:
        return context.key if self._key_headers or self._send.key_field else None

    def summary(self, args: BaseModel) -> str | None:
        if self._summary is None:
            return None
        values = _values(args)
        return self._summary.filled([text_of(values[name]) for name in self._summary.names])

    def what_to_check(self, args: BaseModel, context: Context) -> str:
        path = shortened(self._service.base_path + self._path.filled(_values(args)), 300)
        key = f", with the key {context.key}," if self.idempotency_key(context) else ""
        return f"Check in {self._service.name} whether {self._send.method} {path}{key} took effect."

    def _shows_done(self, target: JsonObject | None, values: JsonObject, key: str | None) -> bool:
        variables = {"target": target, "args": values, "key": key or NOBODYS_KEY}
        return self._done_when is not None and holds(self._done_when, variables)

    def _outcome(self, reply: Reply) -> Outcome:
        name, status = self._service.name, reply.status
        shown = picked(document_of(reply) or {}, self._fields) if self._fields else {}
        if 200 <= status < 300:
            return Done(shown or None)
        if status not in self._refusals:
            return Unknown(f"{name} answered with status {status}.")
        said = {field: value for field, value in shown.items() if value is not None}
        detail = f": {shortened(text_of(said), 500)}" if said else "."
        message = f"{name} refused the request with status {status}{detail}"
        return Failed("target_refused", message, key_checked=status in AFTER_THE_KEY)


def _values(args: BaseModel) -> JsonObject:
    return args.model_dump(by_alias=True, exclude_unset=True)
