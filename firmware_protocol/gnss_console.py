"""`gnss-console`: the locator's labelled blocks, each fix printed two or three times."""

import re
import unicodedata
from datetime import datetime, timedelta, timezone

from firmware_protocol.events import Decoded, Notice, Sample, Sign
from firmware_protocol.splitting import LineDecoder, as_text, bad

BOARD_ZONE = timezone(timedelta(hours=8))

# These see NFKC text, in which full-width colons and commas have become plain ones.
_TIME = re.compile(r"时间:? ?(\d{4}|\d\d?)-(\d\d?)-(\d\d?), ?(\d\d?):(\d\d?):(\d\d?)")
_POSITION = re.compile(r"纬度: ?(-?\d{1,2}\.\d{6}), ?经度:? ?(-?\d{1,3}\.\d{6})")
_ALTITUDE = re.compile(r"海拔高度: ?(-?\d{1,5}\.\d{6}) ?米")
_UNUSED = re.compile(r"速度:|航向:|正在使用的(?:GPS|北斗)卫星:|PDOP:|Info:|Trace:|Error:|count ?=")
_BANNER = re.compile(r"野火|秉火|欢迎|例程|实验|模块|ATGM332")

_NEAR_DEGREES = 0.01
_NEAR_METRES = 4.0


class _WholeDigits:
    """Catches a byte dropped before the decimal point, which leaves a well-formed number."""

    def __init__(self, near: float) -> None:
        self._near = near
        self._last: float | None = None
        self._doubted: float | None = None

    def believes(self, text: str) -> bool:
        """False if one more character would put it beside the last value, until it is said again."""
        value = float(text)
        repeated = self._doubted is not None and abs(value - self._doubted) <= self._near
        if not repeated and not self._beside_last(value) and any(map(self._beside_last, _mended(text))):
            self._doubted = value
            return False
        self._last, self._doubted = value, None
        return True

    def _beside_last(self, value: float) -> bool:
        return self._last is not None and abs(value - self._last) <= self._near


def _mended(text: str) -> list[float]:
    places = range(text.startswith("-"), text.index(".") + 1)
    with_digit = [float(f"{text[:at]}{digit}{text[at:]}") for at in places for digit in range(10)]
    return [-abs(float(text)), *with_digit]


class GnssConsoleDecoder(LineDecoder):
    def __init__(self) -> None:
        super().__init__()
        self._latitudes = _WholeDigits(_NEAR_DEGREES)
        self._longitudes = _WholeDigits(_NEAR_DEGREES)
        self._altitudes = _WholeDigits(_NEAR_METRES)
        self._latest = 0.0
        self._doubted: float | None = None
        # A block's time waits for its position line, and then for its altitude line.
        self._for_position: float | None = None
        self._for_altitude: float | None = None
        self._has_date = True
        self._reported: dict[str, float] = {}

    def decode(self, piece: bytes, out: list[Decoded]) -> None:
        text = unicodedata.normalize("NFKC", as_text(piece)).strip()
        if not text:
            return
        # Each line may follow only the one before it, so no value takes another block's time.
        for_position, for_altitude = self._for_position, self._for_altitude
        self._for_position = self._for_altitude = None
        if match := _TIME.fullmatch(text):
            good = self._take_time(*map(int, match.groups()))
        elif match := _POSITION.fullmatch(text):
            good = self._take_position(match[1], match[2], for_position, out)
        elif match := _ALTITUDE.fullmatch(text):
            good = self._take_altitude(match[1], for_altitude, out)
        elif _UNUSED.match(text):
            good = True
            if text.isascii() and not text.startswith("PDOP"):
                self._for_position, self._for_altitude = for_position, for_altitude
        elif good := bool(_BANNER.search(text)):
            out.append(Notice(Sign.BOOT))
        if not good:
            out.append(bad(piece))

    def _take_time(self, year: int, month: int, day: int, hour: int, minute: int, second: int) -> bool:
        self._has_date = month != 0
        if not self._has_date:
            return True
        try:
            year += 2000 if year < 100 else 0
            time = datetime(year, month, day, hour, minute, second, tzinfo=BOARD_ZONE).timestamp()
        except ValueError:
            return False
        # The fields are unpadded, so a dropped digit shows only as a step back. A true one is repeated.
        if time < self._latest and (self._doubted is None or not 0 <= time - self._doubted <= 2):
            self._doubted = time
            return False
        self._for_position = self._latest = time
        self._doubted = None
        return True

    def _take_position(self, north: str, east: str, time: float | None, out: list[Decoded]) -> bool:
        latitude, longitude = float(north), float(east)
        if not self._has_date or latitude == longitude == 0:
            # With no fix the date may be a guess, which must not make the true one a step back.
            self._latest = 0.0
            out.append(Notice(Sign.NO_FIX))
            return True
        if abs(latitude) > 90 or abs(longitude) > 180:
            return False
        if not all([self._latitudes.believes(north), self._longitudes.believes(east)]):
            return False
        self._for_altitude = time
        self._report("latitude", latitude, time, out)
        self._report("longitude", longitude, time, out)
        return True

    def _take_altitude(self, text: str, time: float | None, out: list[Decoded]) -> bool:
        if float(text) == 0:
            return True
        if believed := self._altitudes.believes(text):
            self._report("altitude", float(text), time, out)
        return believed

    def _report(self, quantity: str, value: float, time: float | None, out: list[Decoded]) -> None:
        if time is not None and self._reported.get(quantity) != time:
            self._reported[quantity] = time
            out.append(Sample(quantity, value, time))
