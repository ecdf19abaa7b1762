"""From what the scales see to the present velocity, the acceleration and the forecast."""

from itertools import islice
from typing import NamedTuple

from gateway.patrol.trend.forecast import Failure, forecast_failure
from gateway.patrol.trend.history import History
from gateway.patrol.trend.noise import NoiseMeter
from gateway.patrol.trend.onset import Acceleration, find_acceleration, strides
from gateway.patrol.trend.speeds import Speed, Speeds

# A velocity is taken from the finest scale that knows it to one part in this many.
_PRECISE = 5
_STRIDE_ERRORS = 5
_PATH_GROWTH = 1 / 6
_FINEST_SHARE = 1 / 8
_LOOK_BACK = 4
_UNABATED = 0.7
_STEADY_WIDTHS = 4


class Kinematics(NamedTuple):
    speeds: list[Speed]
    present: Speed | None = None
    steady: float | None = None
    """The speed of ordinary creep, in mm/s."""
    acceleration: Acceleration | None = None
    certainty: float = 0.0
    """Of the acceleration."""
    failure: Failure | None = None


STILL = Kinematics([])


def measure(scales: Speeds, history: History, noise: NoiseMeter) -> Kinematics:
    speeds = scales.measure()
    if not speeds:
        return STILL
    for present in speeds:
        if present.latest >= _PRECISE * present.error:
            break
    else:
        present = speeds[0]
    if _has_stopped(present, scales, history, noise):
        return Kinematics(speeds)
    if accelerating := _accelerating(speeds, present, history, noise, scales.least):
        return accelerating
    widest = speeds[-1]
    creeps = widest.way == present.way and widest.width >= _STEADY_WIDTHS * present.width
    return Kinematics(speeds, present, widest.travel / widest.span if creeps else None)


def _accelerating(
    speeds: list[Speed], present: Speed, history: History, noise: NoiseMeter, least: float
) -> Kinematics | None:
    rising = [speed for speed in speeds if speed.rising and speed.way == present.way]
    if not rising:
        return None
    # A precise sensor shows every waver. Look no closer than the acceleration's own pace needs.
    abreast = max((speed.width for speed in rising if speed.latest > present.latest / 2), default=0.0)
    width = max(present.width, abreast * _FINEST_SHARE)
    error = max(noise.error(width), present.error * present.latest_span / 2)
    stride = max(_STRIDE_ERRORS * error, least / 2)
    oldest = history.newest - _LOOK_BACK * rising[-1].span
    path = strides(history.windows(width, _PATH_GROWTH), present.way, stride, oldest)
    found = find_acceleration(path, stride)
    if not found or (path[0][1] - path[1][1]) / (path[0][0] - path[1][0]) < _UNABATED * found.speed:
        return None
    certainty = max(speed.certainty for speed in rising)
    failure = forecast_failure(found.path, error, history.newest)
    return Kinematics(speeds, present, found.before, found, certainty, failure)


def _has_stopped(speed: Speed, scales: Speeds, history: History, noise: NoiseMeter) -> bool:
    """Wide windows go on seeing a movement after it has ended. Narrow ones would see it if it had not."""
    width = speed.width
    while width > noise.interval:
        width /= 3
        (now, here), *_, (then, there) = islice(history.windows(width), 4)
        expected = speed.latest * (now - then)
        if expected < scales.allowance(noise.error(width)):
            break
        if speed.way * (here - there) < expected / 3:
            return True
    return False
