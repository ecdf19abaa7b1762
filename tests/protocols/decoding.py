"""Decodes whole, byte by byte and with trailing bytes, and insists that all three agree."""

from pathlib import Path

import firmware_protocol
from firmware_protocol import PROTOCOLS, Notice, Sample

C_SIDE = Path(firmware_protocol.__file__).parent / "c"


def in_chunks(protocol, chunks):
    decoder = PROTOCOLS[protocol].decoder()
    return [each for chunk in chunks for each in decoder.feed(chunk)] + decoder.finish()


def decode(protocol, data):
    whole = in_chunks(protocol, [data])
    assert in_chunks(protocol, [bytes([byte]) for byte in data]) == whole
    trailed = in_chunks(protocol, [data, PROTOCOLS[protocol].decoder().separator, b"\xbe\x00"])
    assert samples(trailed) == samples(whole)
    return whole


def samples(decoded):
    return [each for each in decoded if isinstance(each, Sample)]


def values(decoded):
    return [each.value for each in samples(decoded)]


def signs(decoded):
    return [each.sign for each in decoded if isinstance(each, Notice)]


def each_byte_dropped(data):
    return [data[:at] + data[at + 1 :] for at in range(len(data))]


def each_bit_flipped(data):
    return [
        data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]
        for at in range(len(data))
        for bit in range(8)
    ]


def vectors(kind):
    """The golden vectors of one kind, as (words, bytes)."""
    lines = [line.split(" : ") for line in (C_SIDE / "vectors.txt").read_text().splitlines()]
    return [(line[0].split()[1:], bytes.fromhex(line[1])) for line in lines if line[0].startswith(kind)]
