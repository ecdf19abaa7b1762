"""Rain columns: whether one is a running total, and the rain that such a total stands for."""

from collections.abc import Iterable, Iterator
from itertools import groupby, islice, pairwise
from operator import itemgetter
from statistics import median
from typing import NamedTuple

from gateway.errors import UserError
from gateway.tables.layout import Measure
from gateway.tables.problems import shown

_ENOUGH_STEPS = 12
_ENOUGH_CHANGES = 300
_HEAVY_RAIN = 10
_COUNTER_TOP = 2**16


class _Shape(NamedTuple):
    rises: int
    falls: int
    level_steps: int
    held: float
    """The highest value that stood unchanged for many rows."""


def _shape(readings: Iterable[tuple[float, float]]) -> _Shape:
    """Looks only as far as it takes, which through a dry season can be far."""
    changes, level_steps, held = [], 0, 0.0
    for value, run in islice(groupby(readings, itemgetter(1)), _ENOUGH_CHANGES):
        changes.append(next(run))
        length = sum(1 for _ in run)
        level_steps += length
        if length >= 2 * _ENOUGH_STEPS:
            held = max(held, value)
    steps = [later[1] - earlier[1] for earlier, later in pairwise(sorted(changes))]
    return _Shape(sum(step > 0 for step in steps), sum(step < 0 for step in steps), level_steps, held)


def is_running_total(measure: Measure, readings: Iterable[tuple[float, float]], logger: str | None) -> bool:
    """By its heading, unless its (time, value) pairs say otherwise.

    Rain falls off as often as it sets in. A total hardly ever falls, and holds its value while it is dry.
    """
    if not measure.heading.running and _known_to_be_amounts(measure, logger):
        return False
    rises, falls, level_steps, held = _shape(readings)
    if logger == "hobo" and measure.heading.tips and rises >= max(level_steps, falls):
        return True
    if measure.heading.running:
        if falls < _ENOUGH_STEPS or rises > 1.5 * falls:
            return True
    else:
        least_rises = 1 if logger == "hobo" and not falls else _ENOUGH_STEPS
        climbs = rises >= least_rises and rises >= 4 * falls
        if not (climbs or held >= _HEAVY_RAIN or (held and rises > 2 * falls)):
            return False
    raise UserError("tables.which_rain", column=shown(measure.column.label))


def _known_to_be_amounts(measure: Measure, logger: str | None) -> bool:
    summed_by_logger = logger == "toa5" and "tot" in map(str.lower, measure.column.below)
    return summed_by_logger or measure.column.name.lower() == "rain_mm"


def check_period(measure: Measure, readings: Iterable[tuple[float, float]]) -> None:
    """Millimetres a day are millimetres only where a row is a day."""
    if period := measure.heading.per:
        times = sorted({time for time, _ in islice(readings, _ENOUGH_CHANGES)})
        steps = [later - earlier for earlier, later in pairwise(times)]
        if steps and abs(median(steps) / period - 1) > 0.05:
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
