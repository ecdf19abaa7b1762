"""The `framed` protocol's layout and encoders. docs/framed.md is the specification."""

import struct
from binascii import crc32
from enum import IntEnum
from typing import NamedTuple

VERSION = 1
REPORT = 1
SET_OUTPUTS = 2
ANY_BOARD = 0
OUTPUT_COUNT = 8
MAX_PAYLOAD_BYTES = 240

END = b"\xc0"
ESCAPE = b"\xdb"
ESCAPED_END = b"\xdb\xdc"
ESCAPED_ESCAPE = b"\xdb\xdd"

HEADER = struct.Struct("<BBIHI")
"""Version, type, board, boot, sequence."""
CRC_BYTES = 4
CRC_RESIDUE = 0x2144DF1C
"""The CRC-32 of any bytes followed by their own CRC-32."""


class Channel(IntEnum):
    DISTANCE = 1
    DISPLACEMENT = 2
    TEMPERATURE = 3
    TILT = 4
    VOLTAGE = 5
    RAIN = 6
    POSITION = 7
    OUTPUTS = 8
    ACK = 9


SCALARS: dict[int, tuple[str, int]] = {
    Channel.DISTANCE: ("distance", 10_000),
    Channel.DISPLACEMENT: ("displacement", 1000),
    Channel.TEMPERATURE: ("temperature", 100),
    Channel.TILT: ("tilt", 10_000),
    Channel.VOLTAGE: ("voltage", 1000),
}
"""The channels that hold one int32: their quantity, and how many counts make one of its unit."""
SCALAR = struct.Struct("<i")
NO_VALUE = -(2**31)

RAIN = struct.Struct("<IH")
"""Tips since boot, micrometres a tip."""
POSITION = struct.Struct("<qqiIB")
"""Latitude and longitude in nanodegrees, altitude in mm, Unix seconds or 0, NMEA fix quality."""
ACK = struct.Struct("<IBB")
"""The command's token, 1 if it was obeyed, the outputs as read back."""


class Command(NamedTuple):
    board: int
    token: int
    mask: int
    state: int


def encode(kind: int, board: int, boot: int, sequence: int, payload: bytes) -> bytes:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise ValueError(f"a payload holds at most {MAX_PAYLOAD_BYTES} bytes, not {len(payload)}")
    body = HEADER.pack(VERSION, kind, board, boot % 2**16, sequence % 2**32) + payload
    body += crc32(body).to_bytes(CRC_BYTES, "little")
    return END + body.replace(ESCAPE, ESCAPED_ESCAPE).replace(END, ESCAPED_END) + END


def unescape(piece: bytes) -> bytes:
    return piece.replace(ESCAPED_END, END).replace(ESCAPED_ESCAPE, ESCAPE)


def set_outputs(token: int, mask: int, state: int, board: int = ANY_BOARD) -> bytes:
    """Set each output in `mask` to its bit in `state`; bit 0 is output 1. An empty mask only asks."""
    return encode(SET_OUTPUTS, board, 0, token, bytes([mask, state]))


def read_command(piece: bytes) -> Command | None:
    """The board's side of `set_outputs`, for the bytes between two END marks."""
    body = unescape(piece)
    if len(body) != HEADER.size + 2 + CRC_BYTES or crc32(body) != CRC_RESIDUE:
        return None
    version, kind, board, _, token = HEADER.unpack_from(body)
    mask, state = body[HEADER.size : -CRC_BYTES]
    return Command(board, token, mask, state) if (version, kind) == (VERSION, SET_OUTPUTS) else None


def report(board: int, boot: int, sequence: int, *channels: bytes) -> bytes:
    return encode(REPORT, board, boot, sequence, b"".join(channels))


def channel(number: int, value: bytes) -> bytes:
    return bytes([number, len(value)]) + value


def scalar(number: Channel, value: float | None) -> bytes:
    """A value in its quantity's unit, or None for a sensor that gave none."""
    return channel(number, SCALAR.pack(NO_VALUE if value is None else round(value * SCALARS[number][1])))
