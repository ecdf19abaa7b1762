import random
from binascii import crc32

import pytest

from firmware_protocol import Notice, Sample, Sign, frames
from firmware_protocol.framed import Ack, FramedDecoder
from firmware_protocol.frames import Channel
from tests.protocols.decoding import decode, each_bit_flipped, in_chunks, samples, signs, values, vectors


def distance(sequence, metres=1.2345, board=42, boot=1):
    return frames.report(board, boot, sequence, frames.scalar(Channel.DISTANCE, metres))


def rain(sequence, tips, boot=1, board=42):
    return frames.report(board, boot, sequence, frames.channel(Channel.RAIN, frames.RAIN.pack(tips, 200)))


def test_python_encodes_the_golden_vectors():
    layouts = {"rain": frames.RAIN.pack, "position": frames.POSITION.pack, "ack": frames.ACK.pack}
    layouts["outputs"] = lambda state: bytes([state])
    for words, wire in vectors("report"):
        channels = [
            frames.channel(
                Channel[name.upper()], layouts.get(name, frames.SCALAR.pack)(*map(int, fields.split(",")))
            )
            for name, fields in (word.split("=") for word in words[3:])
        ]
        assert frames.report(*map(int, words[:3]), *channels) == wire
    for words, wire in vectors("command"):
        board, token, mask, state = map(int, words)
        assert frames.set_outputs(token, mask, state, board) == wire
        assert frames.read_command(wire[1:-1]) == (board, token, mask, state)


def test_the_golden_vectors_decode_to_their_values():
    decoded = decode("framed", b"".join(wire for _, wire in vectors("report")))
    assert samples(decoded) == [
        Sample("distance", 1.2345),
        Sample("distance", 2.5),
        Sample("temperature", -5.25),
        Sample("voltage", 12.6),
        Sample("displacement", 0.0),
        Sample("tilt", -1.25),
        Sample("rain", 23.0),
        Sample("latitude", 30.123456789, 1783040707, 4),
        Sample("longitude", 104.123456789, 1783040707, 4),
        Sample("altitude", 512.3, 1783040707, 4),
        Sample("latitude", -33.856784, None, 1),
        Sample("longitude", -70.651234, None, 1),
        Sample("distance", 5.6768),
        Sample("displacement", 56.539),
        Sample("displacement", 2147483.647),
    ]
    assert {Sign.NO_ECHO, Sign.NO_FIX} <= set(signs(decoded))
    assert Sign.BAD not in signs(decoded)


def test_lost_frames_repeats_reboots_and_another_board():
    stream = [
        distance(5),
        distance(5),
        distance(9),
        distance(2, boot=2),
        distance(0, boot=2),
        distance(7, board=1),
    ]
    decoded = decode("framed", b"".join(stream))
    assert len(samples(decoded)) == 5
    assert [each for each in decoded if isinstance(each, Notice)] == [
        Notice(Sign.IDENTITY, "0000002a"),
        Notice(Sign.LOST_FRAMES, times=3),
        Notice(Sign.BOOT, "boot 2"),
        Notice(Sign.LOST_FRAMES, times=2),
        Notice(Sign.BOOT, "boot 2"),
        Notice(Sign.IDENTITY, "00000001"),
    ]


def test_the_sequence_wraps_quietly():
    assert signs(decode("framed", distance(2**32 - 1) + distance(0))) == [Sign.IDENTITY]


def test_rain_survives_lost_frames_and_reboots_and_is_never_invented():
    stream = rain(0, 115) + rain(1, 115) + rain(9, 118) + rain(0, 2, boot=2) + rain(0, 900, board=7)
    assert values(decode("framed", stream)) == [0.0, 0.6, 0.4]


def test_unknown_channels_and_types_are_skipped():
    unknown = (
        frames.channel(200, b"\x01\x04abcdefg") + frames.channel(201, b"") + frames.channel(202, b"four")
    )
    stream = frames.set_outputs(1, 1, 1) + frames.report(42, 1, 0, unknown, frames.scalar(Channel.TILT, 0.5))
    assert decode("framed", stream)[1:] == [Sample("tilt", 0.5)]


@pytest.mark.parametrize("payload", [b"\x01", b"\x01\x04abc", b"\x01\x02ab", b"\x06\x01a", b"\x08\x00"])
def test_a_malformed_channel_under_a_good_crc_is_bad(payload):
    assert [each.sign for each in decode("framed", frames.report(42, 1, 0, payload))] == [
        Sign.IDENTITY,
        Sign.BAD,
    ]


def test_a_newer_version_is_named_and_not_guessed_at():
    body = b"\x02" + frames.unescape(distance(0)[2:-1])[:-4]
    assert decode("framed", body + crc32(body).to_bytes(4, "little")) == [
        Notice(Sign.BAD, "frame of version 2")
    ]


def test_outputs_are_known_from_an_acknowledgement_until_a_reboot():
    decoder = FramedDecoder()
    decoder.feed(frames.report(42, 1, 0, frames.channel(Channel.ACK, frames.ACK.pack(9, 1, 0b101))))
    assert (decoder.ack, decoder.outputs) == (Ack(9, True, 0b101), 0b101)
    decoder.feed(distance(0, boot=2))
    assert (decoder.ack, decoder.outputs) == (None, None)


def test_every_single_bit_error_costs_at_most_its_own_frame():
    before, after = distance(0, 1.0, board=1), distance(0, 2.0, board=2)
    for _, wire in vectors("report"):
        intact = values(in_chunks("framed", [before, wire, after]))
        for damaged in each_bit_flipped(wire):
            decoded = in_chunks("framed", [before, damaged, after])
            assert values(decoded) in ([1.0, 2.0], intact)
            assert Sign.BAD in signs(decoded)


@pytest.mark.parametrize("seed", range(5))
def test_random_damage_costs_only_the_frames_that_it_touches(seed):
    chance = random.Random(seed)
    sent = [count / 10_000 for count in range(49_000, 51_000)]
    stream, untouched = [], set()
    for sequence, metres in enumerate(sent):
        wire = bytearray(distance(sequence, metres))
        if 0 < sequence < len(sent) - 1 and chance.random() < 0.4:
            start = chance.randrange(len(wire))
            wire[start : start + chance.randrange(12)] = chance.randbytes(chance.choice([0, 1, 5, 40, 1500]))
        else:
            untouched.add(metres)
        stream.append(bytes(wire))
    decoded = in_chunks("framed", stream)
    heard = values(decoded)
    assert untouched <= set(heard) <= set(sent)
    lost = sum(each.times for each in decoded if isinstance(each, Notice) and each.sign == Sign.LOST_FRAMES)
    assert len(heard) + lost == len(sent)
