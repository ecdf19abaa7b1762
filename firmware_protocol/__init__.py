"""The boards' wire formats: bytes in, samples out, with no I/O and no clock."""

from firmware_protocol.events import RTK_FIXED, UNITS, Decoded, Decoder, Notice, Sample, Sign

__all__ = ["RTK_FIXED", "UNITS", "Decoded", "Decoder", "Notice", "Sample", "Sign"]
