"""What needs no database: reading messages, following chains, and the command line."""

import subprocess
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.collector.chains import fewest, runs_of
from gateway.collector.messages import read
from tests.collector.traffic import alert, correction, live, message, records
from tests.support.site import run

(RECORD,) = records([1])
BROKER = ("--mqtt", "mqtt://127.0.0.1:1")


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (message("readings", b"[{"), "truncated"),
        (message("readings", b""), "truncated"),
        (message("readings", RECORD), "Expected `array`"),
        (message("readings", [RECORD | {"value": "1.2"}]), "value"),
        (message("readings", [RECORD | {"time": "2026-07-14T10:00:00"}]), "timezone"),
        (message("readings", [RECORD | {"seq": 2**53}]), "seq"),
        (message("readings", [RECORD | {"prev": live(1)}]), "not below"),
        (message("readings", [RECORD | {"site": "k13"}]), "another site"),
        (message("readings", b" " * 3_000_000), "over the limit"),
        (message("readings", [RECORD], site="two words"), "no valid site"),
        (message("alerts", alert(1, site="k13")), "another site"),
        (message("alerts", alert(1) | {"id": "k13-5"}), "another site"),
        (message("alerts", b'{"id": "\xff"}'), "utf-8"),
        (message("events", correction(9, 1, 2, 1e300)), "shift_s"),
        (message("health", b'{"a":' * 50_000), "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_set_aside(bad, words):
    with pytest.raises(ValueError, match=words):
        read(bad)


def test_a_newer_gateway_may_add_fields():
    assert read(message("readings", [RECORD | {"colour": "grey", "site": "k12"}])).readings[0].seq == live(1)


def test_a_skipped_seq_is_accounted_for_and_a_missing_record_is_not():
    chain = records([1, 2, 50, 51, 52, 90])
    del chain[3]
    runs = runs_of(read(message("readings", chain)).readings)
    assert runs == [("readings", live(0), live(50), False), ("readings", live(51), live(90), True)]


@given(st.sets(st.integers(0, 500), min_size=1), st.integers(1, 6))
def test_joined_stretches_hold_all_and_leave_out_the_widest_gaps(starts, most):
    stretches = [(2 * start, 2 * start + 1) for start in sorted(starts)]
    joined = fewest(stretches, most)
    assert len(joined) == min(most, len(stretches))
    assert all(any(low <= after and upto <= high for low, high in joined) for after, upto in stretches)
    gaps = sorted(later[0] - first[1] for first, later in pairwise(stretches))
    left_out = joined[-1][1] - joined[0][0] - sum(high - low for low, high in joined)
    assert left_out == sum(gaps[::-1][: most - 1])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--mqtt", "mqtt://me:hunter2@127.0.0.1", "--database", "x=y"), "--mqtt must be"),
        (BROKER, "Name the database"),
        ((*BROKER, "--database", "postgres:/me:hunter2@db"), "neither a PostgreSQL URL"),
        ((*BROKER, "--database", "port=1", "--silent-after", "0s"), "out of range"),
        ((*BROKER, "--database", "port=1", "--mqtt-ca-file", __file__), "--mqtt-ca-file has no effect"),
    ],
)
def test_usage_mistakes_are_named_and_no_password_is_repeated(arguments, words):
    complaint = run("collect", *arguments, status=2).stderr
    assert words in complaint
    assert "hunter2" not in complaint


def test_without_the_extra_it_says_what_to_install():
    program = "import sys; sys.modules['psycopg'] = None; from gateway.cli.main import main; main()"
    command = [sys.executable, "-c", program, "collect", *BROKER, "--database", "port=1"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "pip install 'slopegate[collect]'" in done.stderr) == (1, True)
