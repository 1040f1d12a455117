"""Commands that carry out an approved revision: claim, journal, and what became of the write.

A lease is no lock: a worker that was frozen can wake at any time, beside the one that took over.
So each command names the attempt that its sender knew of, and does nothing if that has changed.
"""

from msgspec import Struct
from msgspec.structs import replace

from sayso.core.actions import Done, Failed, NotSent, Outcome, Recovery, Unknown
from sayso.core.change import Change, wrong_state
from sayso.core.lifecycle import CLAIMED, TRANSITIONS, State, Step
from sayso.core.refusals import Problem
from sayso.core.tickets import Attempt, Report, Revision
from sayso.core.times import HOUR

KEY_LIFETIME = 23 * HOUR
"""Services forget idempotency keys, commonly after a day. A later resend would be a blind one."""


class Claim(Struct, frozen=True):
    """The store refuses the commit if another ticket has claimed the same target."""

    def apply(self, change: Change) -> None:
        current = change.ticket.current
        if current.state is State.APPROVED:
            change.amend(current.number, claimed_at=change.now)
            change.move(current.number, Step.CLAIMED)


class Overtaken(Struct, frozen=True):
    revision: int
    by_ticket: str

    def apply(self, change: Change) -> None:
        if (change.ticket.revision(self.revision).state, Step.OVERTAKEN) in TRANSITIONS:
            message = f"Ticket {self.by_ticket} wrote to the same target first, or may have."
            report = change.keep(Report(problem=Problem("overtaken", message)))
            change.move(self.revision, Step.OVERTAKEN, report=report)


class Preflighted(Struct, frozen=True):
    """The verdict of one preflight, made when the revision had had this many attempts."""

    revision: int
    attempts: int

    def stands(self, change: Change) -> bool:
        revision = change.ticket.revision(self.revision)
        return (
            revision.state is State.EXECUTING
            and revision.open_attempt is None
            and attempts_of(revision) == self.attempts
        )


class Drifted(Preflighted, frozen=True):
    problem: Problem

    def apply(self, change: Change) -> None:
        if self.stands(change):
            change.move(self.revision, Step.DRIFTED, report=change.keep(Report(None, self.problem)))


class Unreachable(Preflighted, frozen=True):
    """The target could not be read. That is final only once the check window has passed."""

    problem: Problem

    def apply(self, change: Change) -> None:
        if self.stands(change):
            _give_up_or_wait(change, change.ticket.revision(self.revision), self.problem)


class Journal(Preflighted, frozen=True):
    """Only the worker whose `Journal` was committed may send, and only until `send_by`."""

    send_by: float

    def apply(self, change: Change) -> None:
        if not self.stands(change):
            raise wrong_state(change.ticket, self.revision)
        attempt = Attempt(self.attempts + 1, change.now, self.send_by)
        change.amend(self.revision, attempt=attempt, report=None)
        change.record(
            "attempted", revision=self.revision, attempt=attempt.number, send_by=self.send_by
        )


class Resend(Struct, frozen=True):
    """Journals a repeat of the open attempt under its original key."""

    revision: int
    attempt: Attempt
    send_by: float

    def apply(self, change: Change) -> None:
        revision = change.ticket.revision(self.revision)
        if revision.open_attempt != self.attempt or not may_resend(revision, change.now):
            raise wrong_state(change.ticket, self.revision)
        attempt = replace(self.attempt, resends=self.attempt.resends + 1, send_by=self.send_by)
        change.amend(self.revision, attempt=attempt)
        change.record(
            "resent", revision=self.revision, attempt=attempt.number, send_by=self.send_by
        )


class Learned(Struct, frozen=True):
    """Something became known about an attempt, which a restored revision may not have."""

    revision: int
    attempt: int
    outcome: Outcome
    text: str | None = None
    """The action's announcement if it is done, and otherwise what a person should check."""

    @property
    def report(self) -> Report:
        match self.outcome:
            case Done(result=result):
                return Report(result, None, self.text)
            case Failed(code=code, message=message):
                return Report(None, Problem(code, message), self.text)
            case NotSent(message=message) | Unknown(message=message):
                return Report(None, Problem("unconfirmed", message), self.text)

    def concerns(self, revision: Revision) -> bool:
        never_left = revision.attempt and revision.attempt.never_left and not revision.doubted
        return (
            revision.state in CLAIMED and attempts_of(revision) == self.attempt and not never_left
        )

    def settle(self, change: Change) -> None:
        done = isinstance(self.outcome, Done)
        if isinstance(self.outcome, Done) and not self.outcome.ours:
            change.amend(self.revision, ours=False)
        step = Step.CONFIRMED if done else Step.REFUSED
        change.move(self.revision, step, report=change.keep(self.report))

    def doubt(self, change: Change, *, ask: bool) -> None:
        revision = change.ticket.revision(self.revision)
        if ask and revision.state is State.EXECUTING:
            change.amend(self.revision, doubted=True)
            change.move(self.revision, Step.DOUBTED, report=change.keep(self.report))
        else:
            _note(change, revision, self.report)


class Replied(Learned, frozen=True):
    """What the sender of a request has to say. Nobody else may say that it never left."""

    def apply(self, change: Change) -> None:
        revision, outcome = change.ticket.revision(self.revision), self.outcome
        attempt, terms = revision.open_attempt, revision.sealed_terms
        if attempt is None or attempt.number != self.attempt:
            return
        # With several sends, being turned away at the door says nothing about the others.
        only_send = attempt.resends == 0
        refused = isinstance(outcome, Failed) and (only_send or outcome.key_checked)
        if revision.settled:
            self._record_late(change, revision, refused)
        elif isinstance(outcome, Done) or refused:
            self.settle(change)
        elif isinstance(outcome, NotSent) and only_send and revision.state is State.EXECUTING:
            revision = change.amend(self.revision, attempt=replace(attempt, never_left=True))
            change.record("never_left", revision=self.revision, attempt=attempt.number)
            _give_up_or_wait(change, revision, Problem("target_unavailable", outcome.message))
        else:
            out_of_time = change.now >= attempt.at + terms.check_window
            self.doubt(change, ask=terms.recovery is Recovery.ASK or out_of_time)

    def _record_late(self, change: Change, revision: Revision, refused: bool) -> None:
        done = isinstance(self.outcome, Done)
        known = State.COMPLETED if done else State.FAILED
        if (done or refused) and revision.state is not known and not revision.late_report:
            report = change.keep(self.report)
            change.amend(self.revision, late_report=report)
            change.record("late_result", revision=self.revision, happened=done, content=report)


class Observed(Learned, frozen=True):
    """What a read that began at `at` showed."""

    at: float = 0

    def apply(self, change: Change) -> None:
        revision = change.ticket.revision(self.revision)
        if not self.concerns(revision):
            return
        over = self.at >= window_end(revision)
        if isinstance(self.outcome, Done) or (isinstance(self.outcome, Failed) and over):
            self.settle(change)
        else:
            self.doubt(change, ask=over)


class Stranded(Learned, frozen=True):
    """The attempt's sender is gone, and neither reading nor resending can resolve the doubt."""

    def apply(self, change: Change) -> None:
        revision = change.ticket.revision(self.revision)
        if self.concerns(revision) and revision.state is State.EXECUTING:
            self.doubt(change, ask=True)


class Restored(Struct, frozen=True):
    """Anything that was under way may have gone on after the backup was taken."""

    target_taken: bool = False
    """Another restored ticket already holds the claim on this one's target."""

    def apply(self, change: Change) -> None:
        revision = change.ticket.claimant or change.ticket.current
        if (revision.state, Step.RESTORED) not in TRANSITIONS:
            return
        message = "The store was restored from a backup, and this write may have happened since."
        target = None if self.target_taken else revision.target
        change.amend(revision.number, claimed_at=change.now, doubted=True, target=target)
        report = change.keep(Report(problem=Problem("restored", message)))
        change.move(revision.number, Step.RESTORED, report=report)


def attempts_of(revision: Revision) -> int:
    return revision.attempt.number if revision.attempt else 0


def may_resend(revision: Revision, now: float) -> bool:
    attempt = revision.open_attempt
    return (
        revision.state is State.EXECUTING
        and revision.sealed_terms.recovery is Recovery.SAME_KEY
        and attempt is not None
        and now < attempt.at + KEY_LIFETIME
    )


def doubt_began(revision: Revision) -> float:
    return max(revision.attempt.at if revision.attempt else 0, revision.claimed_at or 0)


def window_end(revision: Revision) -> float:
    """The check window never ends while our request could still be on its way."""
    terms, attempt = revision.sealed_terms, revision.open_attempt
    in_flight_until = attempt.send_by + terms.timeout if attempt else 0
    return max(doubt_began(revision) + terms.check_window, in_flight_until)


def _give_up_or_wait(change: Change, revision: Revision, problem: Problem) -> None:
    report = Report(problem=problem)
    if change.now >= (revision.claimed_at or 0) + revision.sealed_terms.check_window:
        change.move(revision.number, Step.UNREACHABLE, report=change.keep(report))
    else:
        _note(change, revision, report)


def _note(change: Change, revision: Revision, report: Report) -> None:
    """Only news is recorded, so hourly reading does not grow the ledger."""
    if change.ticket.report(revision) != report:
        content = change.keep(report)
        change.amend(revision.number, report=content)
        change.record("observed", revision=revision.number, content=content)
