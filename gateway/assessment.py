"""What the trend patrol concludes about one point."""

from datetime import datetime

import msgspec

from gateway.levels import UNKNOWN, Finding
from gateway.text import Phrase


class Forecast(msgspec.Struct, frozen=True):
    failure_time: datetime
    earliest: datetime
    latest: datetime


class Assessment(msgspec.Struct, frozen=True, kw_only=True):
    """A figure is None when the data do not support one."""

    time: datetime
    data_time: datetime | None = None
    """When the newest movement data behind it was measured."""
    movement: Finding = UNKNOWN
    rain: Finding = UNKNOWN
    displacement_mm: float | None = None
    noise_mm: float | None = None
    velocity_mm_day: float | None = None
    velocity_error_mm_day: float | None = None
    acceleration_mm_day2: float | None = None
    tangent_angle_deg: float | None = None
    forecast: Forecast | None = None
    no_forecast: Phrase | None = None
    rain_1h_mm: float | None = None
    rain_24h_mm: float | None = None
    rain_72h_mm: float | None = None
    remarks: tuple[Phrase, ...] = ()
    """What limits the assessment, such as an uncorrected ultrasonic reading."""
