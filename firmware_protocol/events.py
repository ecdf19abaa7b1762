"""What a decoder reports, and the shape that every decoder has."""

from enum import StrEnum
from typing import NamedTuple, Protocol

UNITS = {
    "distance": "m",
    "displacement": "mm",
    "latitude": "deg",
    "longitude": "deg",
    "altitude": "m",
    "rain": "mm",
    "temperature": "°C",
    "tilt": "deg",
    "voltage": "V",
}

RTK_FIXED = 4


class Sample(NamedTuple):
    """One decoded value, in its quantity's unit."""

    quantity: str
    value: float
    time: float | None = None
    """Unix seconds, where the board gave a time."""
    fix: int | None = None
    """A position's NMEA fix quality. Only `RTK_FIXED` is fit to measure movement."""

    @property
    def unit(self) -> str:
        return UNITS[self.quantity]


class Sign(StrEnum):
    """What a board can say other than a value."""

    NO_ECHO = "no_echo"
    NO_FIX = "no_fix"
    BOOT = "boot"
    REPLY = "reply"
    BAD = "bad"
    LOST_FRAMES = "lost_frames"
    IDENTITY = "identity"


class Notice(NamedTuple):
    sign: Sign
    detail: str = ""
    times: int = 1


Decoded = Sample | Notice


class Decoder(Protocol):
    def feed(self, data: bytes) -> list[Decoded]:
        """Decode the next bytes. Any chunking gives the same result, and no bytes raise."""

    def finish(self) -> list[Decoded]:
        """Decode what is held back, because the stream has ended. It may be fed again afterwards."""

    def sent(self, request: bytes) -> None:
        """Note a request that was just written to the board, where that changes what a reply means."""
