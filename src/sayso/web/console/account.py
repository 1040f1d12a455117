"""A person's own page: their roles, and their chat accounts."""

from starlette.responses import Response

from sayso.core.refusals import Refusal
from sayso.web.console.visits import Visit


async def show(visit: Visit, code: str | None = None) -> Response:
    id, policy = visit.viewer.id, visit.policy
    roles = {
        name: held
        for name, scope in policy.scopes.items()
        if (
            held := ["Requester"] * policy.lets_ask(id, name)
            + ["Approver"] * (id in scope.approvers)
            + ["Auditor"] * (id in scope.auditors)
        )
    }
    return visit.page("account", person=policy.people[id], roles=roles, code=code)


async def link(visit: Visit) -> Response:
    connection = visit.text("connection")
    if not (visit.parts.editable and connection in visit.parts.chats):
        raise Refusal("not_found", "No account can be linked here on that connection.")
    return await show(visit, await visit.parts.offer_code(visit.viewer.id, connection))
