"""Rain columns: whether one is a running total, and the rain that such a total stands for."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from gateway.errors import UserError
from gateway.tables.layout import Measure
from gateway.tables.problems import shown

_ENOUGH_STEPS = 12
_COUNTER_TOP = 2**16


def is_running_total(measure: Measure, first: list[tuple[float, float]], logger: str | None) -> bool:
    """By its heading, unless its first (time, value) pairs say otherwise."""
    steps = [later[1] - earlier[1] for earlier, later in pairwise(sorted(first))]
    rises, falls = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
    if logger == "hobo" and measure.heading.tips and (rises or len(first) < 2):
        return True
    # Rain falls off as often as it sets in; a total hardly ever falls.
    if measure.heading.running:
        if falls < _ENOUGH_STEPS or rises > 1.5 * falls:
            return True
    else:
        few_rises = rises < (3 if logger == "hobo" and not falls else _ENOUGH_STEPS)
        if few_rises or rises < 6 * falls or _known_to_be_amounts(measure, logger):
            return False
    raise UserError("tables.which_rain", column=shown(measure.column.label))


def _known_to_be_amounts(measure: Measure, logger: str | None) -> bool:
    summed_by_logger = logger == "toa5" and "tot" in map(str.lower, measure.column.below)
    return summed_by_logger or measure.column.name.lower() == "rain_mm"


def check_period(measure: Measure, first: list[tuple[float, float]]) -> None:
    """Millimetres a day are millimetres only where a row is a day."""
    steps = [later - earlier for earlier, later in pairwise(sorted({time for time, _ in first}))]
    if measure.heading.per and steps and abs(median(steps) / measure.heading.per - 1) > 0.05:
        raise UserError("tables.a_rate", column=shown(measure.column.label), quantity="rain")


class RunningTotal:
    """Collects a total's readings in any order, and gives what fell between them."""

    def __init__(self, tip: float | None) -> None:
        self._wrap = None if tip is None else _COUNTER_TOP * tip
        self._readings: dict[float, float] = {}
        self.resets = 0

    def add(self, time: float, total: float) -> None:
        self._readings[time] = max(total, self._readings.get(time, total))

    def amounts(self) -> Iterator[tuple[float, float]]:
        """The first reading only sets the zero. A fall is a glitch if the next reading undoes it."""
        readings = sorted(self._readings.items())
        level = readings[0][1]
        for at, (time, total) in enumerate(readings[1:], 1):
            following = readings[at + 1][1] if at + 1 < len(readings) else total
            if total < level:
                if self._wrap and 0 <= self._wrap - level + total < self._wrap / 100:
                    level -= self._wrap
                else:
                    if following < level:
                        level, self.resets = total, self.resets + 1
                    continue
            elif 0 < level <= following < total:
                continue
            yield time, round(total - level, 6)
            level = total
