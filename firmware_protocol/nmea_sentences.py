"""Reads single NMEA 0183 sentences. A field that makes no sense is a ValueError."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import reduce
from operator import xor
from typing import NamedTuple

_CLOCK = re.compile(r"([01]\d|2[0-3])([0-5]\d)((?:[0-5]\d|60)(?:\.\d*)?)")
_ANGLE = re.compile(r"(\d{0,3})([0-5]\d(?:\.\d*)?)")
_HEIGHT = re.compile(r"[-+]?(?:\d{1,6}(?:\.\d*)?|\.\d+)")
# Mode letters as GGA fix qualities, best first.
_QUALITIES = {"R": 4, "F": 5, "P": 3, "D": 2, "A": 1, "E": 6, "M": 7, "S": 8}
_MOST_FIELDS = 13


class Position(NamedTuple):
    latitude: float
    longitude: float
    fix: int


class Sentence(NamedTuple):
    kind: str
    clock: float | None
    """Seconds since midnight, UTC."""
    midnight: float | None = None
    """Its date, as Unix seconds."""
    position: Position | None = None
    altitude: float | None = None


def checksum(body: bytes) -> int:
    """Of the bytes between `$` and `*`."""
    return reduce(xor, body, 0)


def read_sentence(body: str) -> Sentence | None:
    """None for a sentence that holds neither place nor date. Any talker will do."""
    address, *fields = (field.strip() for field in body.split(","))
    if address.startswith("P") or address[2:] not in _READERS:
        return None
    return _READERS[address[2:]](fields + [""] * (_MOST_FIELDS - len(fields)))


def _gga(fields: list[str]) -> Sentence:
    position = _position(fields[1:5], int(fields[5] or 0))
    return Sentence("GGA", _clock(fields[0]), None, position, _height(fields[8]) if position else None)


def _gns(fields: list[str]) -> Sentence:
    position = _position(fields[1:5], _quality(fields[5]))
    return Sentence("GNS", _clock(fields[0]), None, position, _height(fields[8]) if position else None)


def _rmc(fields: list[str]) -> Sentence:
    date = fields[8]
    midnight = _midnight(date[4:], date[2:4], date[:2]) if len(date) == 6 else None
    position = _position(fields[2:6], _status_quality(fields[1], fields[11]))
    return Sentence("RMC", _clock(fields[0]), midnight, position)


def _gll(fields: list[str]) -> Sentence:
    return Sentence("GLL", _clock(fields[4]), None, _position(fields[:4], _status_quality(*fields[5:7])))


def _zda(fields: list[str]) -> Sentence:
    return Sentence("ZDA", _clock(fields[0]), _midnight(fields[3], fields[2], fields[1]))


_READERS: dict[str, Callable[[list[str]], Sentence]] = {
    "GGA": _gga,
    "GNS": _gns,
    "RMC": _rmc,
    "GLL": _gll,
    "ZDA": _zda,
}


def _quality(modes: str) -> int:
    return next((quality for letter, quality in _QUALITIES.items() if letter in modes), 0)


def _status_quality(status: str, mode: str) -> int:
    """Receivers from before NMEA 2.3 send no mode."""
    return (_quality(mode) or 1) if status in ("A", "D") and mode != "N" else 0


def _clock(text: str) -> float | None:
    """Receivers with no fix send all sorts here, so a strange time is only a missing one."""
    match = _CLOCK.fullmatch(text)
    return int(match[1]) * 3600 + int(match[2]) * 60 + float(match[3]) if match else None


def _midnight(year: str, month: str, day: str) -> float | None:
    try:
        number = int(year)
        if number < 100:
            number += 1900 if number >= 80 else 2000
        return datetime(number, int(month), int(day), tzinfo=UTC).timestamp() if number < 3000 else None
    except (ValueError, OverflowError):
        return None


def _position(fields: list[str], fix: int) -> Position | None:
    if not 0 <= fix <= 9:
        raise ValueError(fix)
    if not fix or not fields[0] or not fields[2]:
        return None
    latitude = _degrees(fields[0], fields[1], ("N", "S"), 90)
    longitude = _degrees(fields[2], fields[3], ("E", "W"), 180)
    return Position(latitude, longitude, fix) if latitude or longitude else None


def _degrees(text: str, side: str, sides: tuple[str, str], limit: int) -> float:
    match = _ANGLE.fullmatch(text)
    if not match or (degrees := int(match[1] or 0) + float(match[2]) / 60) > limit:
        raise ValueError(text)
    return round(-degrees if sides.index(side) else degrees, 10)


def _height(text: str) -> float | None:
    return float(text) if _HEIGHT.fullmatch(text) else None
