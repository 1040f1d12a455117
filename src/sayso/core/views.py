"""What each caller may see of a ticket. Every surface asks here."""

from sayso.core.answers import ANSWER
from sayso.core.identities import Caller
from sayso.core.lifecycle import State
from sayso.core.policy import Policy
from sayso.core.refusals import Problem
from sayso.core.tickets import Report, Revision, Ticket
from sayso.core.times import iso
from sayso.core.values import JsonObject

_ENDINGS = {
    State.REJECTED: "An approver rejected this request.",
    State.EXPIRED: "Nobody decided in time.",
    State.SUPERSEDED: "A newer revision replaced this one.",
    State.CANCELLED: "This request was withdrawn.",
    State.ABANDONED: "An approver stopped looking for this write. It may have happened.",
}


def is_requester(ticket: Ticket, person: str, policy: Policy) -> bool:
    """Also true of someone who asked from a bare chat account and was given a name since."""
    if person == ticket.requested_by:
        return True
    if ticket.profile is None:
        return False
    from_account = policy.person_with_account(ticket.requested_by)
    email = getattr(ticket.requester, "email", None)
    return person in (from_account, email and policy.person_with_email(email))


def may_see(ticket: Ticket, viewer: Caller, policy: Policy) -> bool:
    if viewer.agent:
        return (ticket.requested_by, ticket.run_as) == (viewer.id, viewer.agent)
    return is_requester(ticket, viewer.id, policy) or ticket.scope in policy.scopes_read_by(viewer)


def is_draft_to(ticket: Ticket, revision: Revision, viewer: Caller, policy: Policy) -> bool:
    """What is worked on in a review room is hidden from its requester, whatever their roles."""
    return (
        ticket.room is not None
        and revision.state is not State.COMPLETED
        and is_requester(ticket, viewer.id, policy)
    )


def reason_given(ticket: Ticket, revision: Revision) -> str | None:
    """Why a person rejected, cancelled, confirmed or abandoned the revision."""
    note = revision.decisions[-1].note if revision.state is State.REJECTED else revision.note
    return ticket.read(note, str)


def problem_of(ticket: Ticket, revision: Revision, *, reasons: bool = True) -> Problem | None:
    if ending := _ENDINGS.get(revision.state):
        reason = reason_given(ticket, revision) if reasons else None
        return Problem(revision.state, f"{ending} Reason: {reason}" if reason else ending)
    return ticket.report(revision).problem


def view(ticket: Ticket, viewer: Caller, policy: Policy) -> JsonObject:
    """The ticket as the API, the CLI and MCP show it."""
    current = ticket.current
    hidden = is_draft_to(ticket, current, viewer, policy)
    notes_hidden = ticket.room is not None and is_requester(ticket, viewer.id, policy)
    request = None if hidden else ticket.request(current)
    problem = problem_of(ticket, current, reasons=not (hidden and current.action == ANSWER))
    if hidden and current.state is State.COLLECTING:
        problem = None
    late = ticket.read(current.late_report, Report)
    return {
        "id": ticket.id,
        "scope": ticket.scope,
        "state": current.state,
        "revision": current.number,
        "claimed_revision": ticket.claimed,
        "digest": current.digest,
        "action": current.action,
        "arguments": request and request.arguments,
        "reason": request and request.reason,
        "target": request and request.target,
        "snapshot": request and request.snapshot,
        "earlier_writes": [earlier.ticket for earlier in current.earlier],
        "requested_by": ticket.requested_by,
        "run_as": ticket.run_as,
        "addressed_by": ticket.addressed_by,
        "approvals_needed": current.approvals_needed,
        "decisions": [
            {
                "decided_by": decision.by,
                "verdict": decision.verdict,
                "note": None if notes_hidden else ticket.read(decision.note, str),
                "via": decision.via,
                "at": iso(decision.at),
            }
            for decision in current.decisions
        ],
        "result": (late or ticket.report(current)).result,
        "evidence": evidence_of(current),
        "problem": problem and {"code": problem.code, "message": problem.message},
        "created_at": iso(ticket.created_at),
        "closed_at": ticket.closed_at and iso(ticket.closed_at),
        "closed_by": ticket.closed_by,
    }


def evidence_of(revision: Revision) -> str | None:
    """How a completed write is known: from the `target`, as an `effect_seen`, or a `person`."""
    if revision.state is not State.COMPLETED:
        return None
    return "person" if revision.settled_by else "target" if revision.ours else "effect_seen"
