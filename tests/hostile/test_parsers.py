"""Well-formed input with pieces cut out and put in. proofs/parser_fuzz.py searches for longer."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.core.times import format_duration, parse_duration
from tests.hostile.parsers import PARSERS

PIECES = st.text(max_size=3) | st.text("\n :-*_`\"'{}[]<>@&#!?%\\/.,019", max_size=4)
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), PIECES), max_size=3)


@pytest.mark.parametrize("check", PARSERS)
@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.data(), EDITS)
def test_damaged_input_is_read_or_refused(check, data, edits):
    text = data.draw(st.sampled_from(PARSERS[check]))
    for share, cut, piece in edits:
        at = int(share * len(text))
        text = text[:at] + piece + text[at + cut :]
    check(text)


UNITS = {86400: "d day days", 3600: "h hr hours", 60: "m min minutes", 1: "s sec seconds"}


@settings(derandomize=True, deadline=None)
@given(st.data(), st.dictionaries(st.sampled_from(list(UNITS)), st.integers(0, 999), min_size=1))
def test_a_duration_is_the_sum_of_its_parts_however_they_are_typed(data, counts):
    def pick(*choices):
        return data.draw(st.sampled_from(choices))

    gaps = ("", " ", "\u00a0")
    parts = [f"{n}{pick(*gaps)}{pick(*UNITS[unit].split())}" for unit, n in counts.items()]
    typed = pick(str.lower, str.upper, str.title)(pick(*gaps).join(parts))
    assert parse_duration(f" {typed}\n") == sum(unit * n for unit, n in counts.items())


@pytest.mark.parametrize(("text", "shown"), [("1.1h", "66m"), ("3649d 0.5s", "315273600500ms")])
def test_a_fraction_is_shown_exactly_and_reads_back(text, shown):
    assert format_duration(parse_duration(text)) == shown
    assert parse_duration(shown) == parse_duration(text)
