"""What every entry of the protocol table must do."""

import math
import random
import tracemalloc
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_protocol import PROTOCOLS, UNITS, Sign
from gateway.simulator import FIRMWARE, Scene
from tests.protocols.decoding import in_chunks, samples, signs

pytestmark = pytest.mark.parametrize("protocol", PROTOCOLS)


def traffic(protocol, count=3):
    """A protocol need not have a simulated board, and then gets only the noise."""
    if protocol not in FIRMWARE:
        return b""
    firmware, poll = FIRMWARE[protocol](), PROTOCOLS[protocol].poll
    messages = firmware.boot()
    for second in range(count):
        messages += firmware.measure(Scene(), 1_783_040_707 + second)
        messages += firmware.hear(poll.request, Scene()) if poll else []
    return b"".join(message.data for message in messages)


@given(data=st.data())
def test_any_bytes_in_any_chunks_decode_the_same_and_never_raise(protocol, data):
    good = traffic(protocol)
    places = st.integers(0, len(good))
    part = st.binary(max_size=40) | st.builds(lambda a, b: good[a:b], places, places) | st.just(good)
    stream = b"".join(data.draw(st.lists(part | st.integers(0, 2100).map(bytes), max_size=8)))
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=20)))
    whole = in_chunks(protocol, [stream])
    assert in_chunks(protocol, [stream[a:b] for a, b in pairwise([0, *cuts, len(stream)])]) == whole
    assert all(each.quantity in UNITS and math.isfinite(each.value) for each in samples(whole))


def test_a_megabyte_with_no_line_end_is_counted_and_not_kept(protocol):
    decoder = PROTOCOLS[protocol].decoder()
    tracemalloc.start()
    bad = sum(signs(decoder.feed(b"x" * 4096)).count(Sign.BAD) for _ in range(256))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert bad > 0
    assert peak < 100_000
    good = traffic(protocol)
    assert samples(decoder.feed(good) + decoder.finish()) == samples(in_chunks(protocol, [good]))


def test_noise_and_other_protocols_give_no_sample(protocol):
    others = [traffic(other) for other in PROTOCOLS if other != protocol]
    for stream in [random.Random(1).randbytes(50_000), *others]:
        assert samples(in_chunks(protocol, [stream])) == []
