"""`nmea`: a receiver's own sentences, merged into one position for each fix."""

import re
from codecs import BOM_UTF8
from collections import deque

from firmware_protocol.events import Decoded, Notice, Sample, Sign
from firmware_protocol.nmea_sentences import Sentence, checksum, read_sentence
from firmware_protocol.splitting import LineDecoder, as_text, bad

_SENTENCE = re.compile(rb"[$!]([A-Z][ -#%-)+-~]*)\*([0-9A-Fa-f]{2})")
_BEST_FIRST = ("GGA", "GNS", "RMC", "GLL")
# What a sentence adds to a bare position.
_GIVES = {"GGA": "height", "GNS": "height", "RMC": "date", "ZDA": "date"}
_DAY = 86400
_MOST_OUT_OF_ORDER = 3600


class NmeaDecoder(LineDecoder):
    """Receivers order their sentences differently, and each tells only part of a fix.

    A fix is reported once it has all that recent fixes had, or else when the next one begins.
    """

    def __init__(self) -> None:
        super().__init__()
        self._clock: float | None = None
        self._sentences: dict[str, Sentence] = {}
        self._reported: set[str] = set()
        self._recent: deque[set[str]] = deque(maxlen=3)
        self._last_time: float | None = None

    def finish(self) -> list[Decoded]:
        out = super().finish()
        self._end_fix(out)
        # Nothing says how long the stream will be away, so its date cannot be carried over.
        self._clock = self._last_time = None
        return out

    def decode(self, piece: bytes, out: list[Decoded]) -> None:
        # Saved logs begin with comments.
        if piece.removeprefix(BOM_UTF8).startswith(b"#"):
            return
        start = 0
        damaged = False
        for match in _SENTENCE.finditer(piece):
            damaged |= bool(as_text(piece[start : match.start()]).strip())
            start = match.end()
            damaged |= checksum(match[1]) != int(match[2], 16) or not self._read(match[1].decode(), out)
        if damaged or as_text(piece[start:]).strip():
            out.append(bad(piece))

    def _read(self, body: str, out: list[Decoded]) -> bool:
        try:
            sentence = read_sentence(body)
        except ValueError:
            return False
        if sentence is not None:
            self._take(sentence, out)
        return True

    def _take(self, sentence: Sentence, out: list[Decoded]) -> None:
        if sentence.clock is None:
            if sentence.kind in ("GGA", "RMC") or (sentence.kind != "ZDA" and self._clock is None):
                self._end_fix(out)
                out.extend(_samples([sentence], None))
            return
        if sentence.clock != self._clock:
            # Some receivers stamp ZDA with the moment of sending, so it starts no fix.
            if sentence.kind == "ZDA":
                if sentence.midnight is not None:
                    self._last_time = sentence.midnight + sentence.clock
                return
            self._end_fix(out)
            self._clock, self._reported = sentence.clock, set()
        if sentence.position or sentence.kind not in self._sentences:
            self._sentences[sentence.kind] = sentence
        expected = set().union(*self._recent) if self._recent else {"height", "date"}
        if sentence.kind != "GLL" and expected <= self._given():
            self._report(out)

    def _given(self) -> set[str]:
        return {_GIVES[kind] for kind in self._sentences if kind in _GIVES}

    def _end_fix(self, out: list[Decoded]) -> None:
        if self._sentences:
            self._report(out)
            self._recent.append(self._given())
            self._sentences = {}

    def _report(self, out: list[Decoded]) -> None:
        sentences = [self._sentences[kind] for kind in _BEST_FIRST if kind in self._sentences]
        # A receiver with no fix may be guessing the date, so only a fix hands one on.
        time = self._date_fix() if any(sentence.position for sentence in sentences) else None
        # A receiver that sends GGA only now and then can add the altitude late.
        for each in _samples(sentences, time):
            name = each.quantity if isinstance(each, Sample) else each.sign
            if name not in self._reported:
                self._reported.add(name)
                out.append(each)

    def _date_fix(self) -> float | None:
        assert self._clock is not None
        for kind in ("ZDA", "RMC"):
            if kind in self._sentences and (midnight := self._sentences[kind].midnight) is not None:
                self._last_time = midnight + self._clock
                return self._last_time
        if self._last_time is not None:
            days = -((self._clock - self._last_time + _MOST_OUT_OF_ORDER) // _DAY)
            self._last_time = days * _DAY + self._clock
        return self._last_time


def _samples(sentences: list[Sentence], time: float | None) -> list[Decoded]:
    for sentence in sentences:
        if sentence.position:
            latitude, longitude, fix = sentence.position
            values = {"latitude": latitude, "longitude": longitude, "altitude": sentence.altitude}
            return [Sample(name, value, time, fix) for name, value in values.items() if value is not None]
    return [Notice(Sign.NO_FIX)]
