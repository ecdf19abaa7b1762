"""The boards' wire formats: bytes in, samples out, with no I/O and no clock."""

from firmware_protocol.events import RTK_FIXED, UNITS, Decoded, Decoder, Notice, Sample, Sign
from firmware_protocol.table import PROTOCOLS, BoardProtocol, Poll

__all__ = [
    "PROTOCOLS",
    "RTK_FIXED",
    "UNITS",
    "BoardProtocol",
    "Decoded",
    "Decoder",
    "Notice",
    "Poll",
    "Sample",
    "Sign",
]
