"""Joins a point's movement and rain into one assessment."""

from gateway.assessment import Assessment
from gateway.config.points import Point
from gateway.levels import NORMAL, UNKNOWN
from gateway.readings import Record, utc


class Trend:
    def __init__(self, point: Point) -> None:
        self._point = point
        self._newest: float | None = None

    def configure(self, point: Point) -> None:
        self._point = point

    def add(self, record: Record) -> None:
        if record.quantity in ("distance", "displacement"):
            self._newest = record.time

    def remount(self) -> None:
        """The next value is a new zero; the cumulative displacement is carried over."""

    def splice(self) -> None:
        """The time until the next record is unknown."""

    def assess(self, now: float, lost: bool) -> Assessment:
        if self._newest is None:
            return Assessment(time=utc(now))
        return Assessment(time=utc(now), data_time=utc(self._newest), movement=UNKNOWN if lost else NORMAL)
