"""Each safety rule, the edit that removes it, and the test that must then fail."""

from dataclasses import dataclass

Edit = tuple[str, str, str]
"""A file of the package, text that it holds exactly once, and what takes that text's place."""

CORE, ENGINE = "core/attempts.py", "engine/attempts.py"
DECISIONS, GRAVITEE = "core/decisions.py", "connectors/gravitee/actions.py"
ATTEMPTS = "tests/engine/test_attempts.py::"
VOTES = "tests/engine/test_decisions.py::"
ACCEPTS = "tests/connectors/test_gravitee.py::"


@dataclass(frozen=True)
class Rule:
    name: str
    test: str
    edits: list[Edit]
    simulated: bool = True
    """The simulation must notice its absence too."""

    def removed(self, read: dict[str, str]) -> dict[str, str]:
        """The files without the rule. Raises LookupError if the source has moved on."""
        files = dict(read)
        for file, old, new in self.edits:
            if (found := files[file].count(old)) != 1:
                raise LookupError(f"{self.name}: {file} holds {old!r} {found} times")
            files[file] = files[file].replace(old, new)
        return files


def never(file: str, condition: str) -> Edit:
    """Takes away the branch that starts `if condition:`."""
    return file, f"if {condition}:", "if False:"


RULES = [
    Rule(
        "Nobody approves their own request",
        VOTES + "test_nobody_approves_their_own_request",
        [
            never(
                DECISIONS, "is_requester(ticket, person, policy) and not rule.requester_may_approve"
            ),
            (DECISIONS, "(revision.requester_may_approve or not", "(True or not"),
        ],
    ),
    Rule(
        "An agent never decides",
        VOTES + "test_an_agent_never_decides_even_for_an_approver",
        [never(DECISIONS, "by.agent")],
    ),
    Rule(
        "A decision names the digest",
        VOTES + "test_a_decision_must_name_the_digest",
        [never(DECISIONS, "revision.digest not in (None, self.digest)")],
    ),
    Rule(
        "The preflight stops a write to a changed target",
        ATTEMPTS + "test_a_changed_target_is_named_and_nothing_is_sent",
        [never(ENGINE, "changed := differences(sealed.context.snapshot, snapshot)")],
    ),
    Rule(
        "A fresh try has a preflight of its own",
        ATTEMPTS + "test_a_request_that_never_left_is_tried_afresh_after_a_new_preflight",
        [(ENGINE, "changed := differences(", "changed := not revision.attempt and differences(")],
    ),
    Rule(
        "One write at a time claims a target",
        ATTEMPTS + "test_two_tickets_for_one_target_cannot_both_write_even_while_reads_lag",
        [
            (
                "store/tickets.py",
                "VALUES (:target, :system, :generation, :ticket)",
                "VALUES (:target, :system, :generation, :ticket) ON CONFLICT DO NOTHING",
            )
        ],
    ),
    Rule(
        "Committing an attempt needs a revision with no open one",
        ATTEMPTS + "test_a_worker_that_wakes_after_its_preflight_neither_sends_nor_settles",
        [never(CORE, "not self.stands(change)")],
    ),
    Rule(
        "So does committing `stale`",
        ATTEMPTS + "test_a_worker_that_wakes_after_its_preflight_neither_sends_nor_settles",
        [
            (
                CORE,
                "if self.stands(change):\n            change.move(",
                "if change.ticket.revision(self.revision).state is State.EXECUTING:\n"
                "            change.move(",
            )
        ],
    ),
    Rule(
        'So does committing "not sent"',
        "tests/simulation/test_races.py::test_a_worker_that_could_not_read_fails_no_write_of_another",
        [
            (
                CORE,
                "if self.stands(change):\n            _give_up_or_wait(",
                "if change.ticket.revision(self.revision).state is State.EXECUTING:\n"
                "            _give_up_or_wait(",
            )
        ],
    ),
    Rule(
        "Only its sender may say that an attempt never left",
        ATTEMPTS + "test_nobody_but_its_sender_can_say_that_an_attempt_never_left",
        [(CORE, "attempt is None or attempt.number != self.attempt", "attempt is None")],
        simulated=False,
    ),
    Rule(
        "Fresh tries end at a deadline",
        ATTEMPTS + "test_an_unreachable_target_is_tried_until_the_window_ends",
        [
            never(
                CORE,
                "change.now >= (revision.claimed_at or 0) + revision.sealed_terms.check_window",
            )
        ],
        simulated=False,
    ),
    Rule(
        "A write in doubt is not sent afresh",
        ATTEMPTS + "test_a_crash_never_repeats_the_effect",
        [(CORE, "revision.sealed_terms.recovery is Recovery.SAME_KEY", "True")],
    ),
    Rule(
        "A resend has its original key",
        ATTEMPTS + "test_a_crash_never_repeats_the_effect",
        [("engine/sealed.py", '-{revision.number}"', '-{revision.number}-{now}"')],
    ),
    Rule(
        "Time alone never frees a claim",
        ATTEMPTS + "test_time_alone_never_frees_the_claim",
        [(CORE, "(isinstance(self.outcome, Failed) and over)", "over")],
    ),
    Rule(
        "The HTTP client never repeats a request",
        "tests/net/test_transport.py::test_a_dropped_connection_gets_one_send",
        [("net/transport.py", "middlewares=[self._once]", "middlewares=[]")],
        simulated=False,
    ),
    Rule(
        "Observing needs our marker",
        ACCEPTS + "test_done_takes_marker_user_and_expiry",
        [never(GRAVITEE, "subscription.publisher_message != _marker(context)")],
        simulated=False,
    ),
    Rule(
        "Observing needs our own user",
        ACCEPTS + "test_done_takes_marker_user_and_expiry",
        [(GRAVITEE, "not by or by.id != us or ", "")],
        simulated=False,
    ),
    Rule(
        "Only a listed refusal fails a write at once",
        ACCEPTS + "test_an_unlisted_error_is_unknown_and_not_resent",
        [(GRAVITEE, "error.technical_code)):", 'error.technical_code), ("error", "")):')],
        simulated=False,
    ),
    Rule(
        "A contradicting read counts only at the end of the window",
        ATTEMPTS + "test_a_contradicting_read_counts_only_at_the_end_of_the_window",
        [(CORE, "Failed) and over)", "Failed))")],
    ),
    Rule(
        "Nothing is sent after the send-by time",
        ATTEMPTS + "test_a_worker_that_wakes_after_the_send_by_time_does_not_send",
        [(ENGINE, "lambda: self._now() <= journal.send_by", "lambda: True")],
    ),
    Rule(
        "Abandoning waits for a request in flight",
        ATTEMPTS + "test_abandoning_waits_for_the_request_and_a_late_result_is_recorded",
        [never(DECISIONS, "remaining > 0")],
    ),
    Rule(
        "A late result is recorded",
        ATTEMPTS + "test_abandoning_waits_for_the_request_and_a_late_result_is_recorded",
        [(CORE, "self._record_late(change, revision, refused)", "pass")],
    ),
    Rule(
        "A restored store sends nothing",
        ATTEMPTS + "test_a_restored_revision_sends_nothing",
        [(CORE, "if (revision.state, Step.RESTORED) not in TRANSITIONS:", "if True:")],
        simulated=False,
    ),
    Rule(
        "A resend that is turned away fails nothing",
        ATTEMPTS + "test_a_resend_that_is_turned_away_says_nothing_of_the_first_request",
        [(CORE, " and (only_send or outcome.key_checked)", "")],
    ),
    Rule(
        "A resend that never left says nothing of the first request",
        ATTEMPTS + "test_a_resend_that_is_turned_away_says_nothing_of_the_first_request",
        [(CORE, "NotSent) and only_send and", "NotSent) and")],
    ),
    Rule(
        "An outcome's commit is tried again",
        ATTEMPTS + "test_a_failing_store_starts_no_attempt_and_retries_an_outcomes_commit",
        [(ENGINE, "with suppress(StoreUnavailable):", "with suppress():")],
        simulated=False,  # Recovery takes over, so no promise is broken.
    ),
    Rule(
        "A clean stop finishes its attempts",
        "tests/processes/test_one_write.py::test_a_clean_stop_finishes_its_attempts",
        [("engine/jobs.py", "await asyncio.wait(attempts, timeout=grace)", "pass")],
        simulated=False,
    ),
    Rule(
        "Nothing is acknowledged before its commit",
        ATTEMPTS + "test_a_failing_store_starts_no_attempt_and_retries_an_outcomes_commit",
        [("engine/tickets.py", "await self._store.commit(", "self._store.commit(")],
    ),
    Rule(
        "The text of an action's exception is dropped",
        ATTEMPTS + "test_an_exception_in_the_action_is_doubt_and_its_text_is_not_kept",
        [
            (
                "engine/sealed.py",
                'Unknown(f"{self.name} failed before its outcome was known.")',
                'Unknown(str(__import__("sys").exception()))',
            )
        ],
    ),
]
