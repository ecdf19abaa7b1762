"""Turns what was measured into levels, each with its reason."""

from math import atan, degrees

from gateway.config.points import Point
from gateway.levels import RANK, WARNINGS, Finding, Level
from gateway.patrol.trend.forecast import Failure
from gateway.patrol.trend.limits import level_for, rounded
from gateway.patrol.trend.onset import Acceleration
from gateway.patrol.trend.speeds import Speed
from gateway.text import phrase

DAY = 86400.0

# The graver the level, the further the movement must stand above the noise.
_CERTAINTY: dict[Level, float] = {"blue": 1.0, "yellow": 1.3, "orange": 1.6, "red": 2.0}
_GAIN: dict[Level, float] = {"blue": 2.0, "yellow": 2.25, "orange": 2.5, "red": 3.0}
# A storm drives a slope faster for some days and then lets go. Failure keeps on, reading after reading.
_READINGS: dict[Level, float] = {"blue": 3, "yellow": 4, "orange": 8, "red": 14}
_OUTLASTS_WEATHER = 30 * DAY
_READINGS_BEYOND_WEATHER = 5
_SMOOTHNESS: dict[Level, float] = {"blue": 0.5, "yellow": 0.65, "orange": 0.78, "red": 0.88}
_HORIZON_READINGS = 3
_ORANGE_HORIZONS = 2


def by_speed(speeds: list[Speed], point: Point, tightened: float) -> Finding | None:
    """The gravest level that any scale supports, as the finest of those scales sees it."""
    limits = point.velocity_above
    lowest = min(limits.values(), default=0.0) * tightened / DAY
    best: tuple[Level, Speed] | None = None
    for speed in speeds:
        if speed.travel >= lowest * speed.span:
            proven = level_for(speed.certainty, _CERTAINTY) or "blue"
            level = level_for(speed.travel / speed.span * DAY / tightened, limits, proven)
            if level and (not best or RANK[level] > RANK[best[0]]):
                best = level, speed
    if not best:
        return None
    level, speed = best
    reason = phrase(
        "trend.reason.speed",
        travel=rounded(speed.travel),
        seconds=round(speed.span),
        speed=rounded(speed.travel / speed.span * DAY),
        limit=rounded(limits[level] * tightened),
    )
    return Finding(level, (reason,))


def by_acceleration(
    found: Acceleration, left: float | None, certainty: float, interval: float, point: Point, tightened: float
) -> Finding | None:
    """`left` is the time until the forecast failure."""
    readings = found.duration / interval
    lasting = found.lasted >= max(_OUTLASTS_WEATHER, _READINGS_BEYOND_WEATHER * interval)
    horizon = max(point.warn_ahead, _HORIZON_READINGS * interval)
    near: Level = "yellow"
    if left is not None and left <= _ORANGE_HORIZONS * horizon:
        near = "red" if left <= horizon else "orange"
    caps = (
        near,
        level_for(certainty, _CERTAINTY),
        level_for(1 - found.roughness, _SMOOTHNESS),
        level_for(found.gain, _GAIN),
        "red" if lasting else level_for(readings, _READINGS),
    )
    rank = min(RANK[cap] if cap else 0 for cap in caps)
    reach = found.speed * found.duration
    level = level_for(reach / tightened, point.reach_above, WARNINGS[rank - 1]) if rank else None
    if not level:
        return None
    reason = phrase(
        "trend.reason.accelerating",
        seconds=round(found.duration),
        travel=rounded(found.travel),
        gain=rounded(found.gain),
        speed=rounded(found.speed * DAY),
        reach=rounded(reach),
        limit=rounded(point.reach_above[level] * tightened),
    )
    return Finding(level, (reason,))


def by_limit(
    name: str, figure: float, sure_of: float, limits: dict[Level, float], tightened: float
) -> Finding | None:
    """For a site's own limit on one figure, of which `sure_of` is beyond the noise."""
    level = level_for(sure_of / tightened, limits)
    if not level:
        return None
    limit = rounded(limits[level] * tightened)
    return Finding(level, (phrase(f"trend.reason.{name}", figure=round(figure, 1), limit=limit),))


def with_forecast(finding: Finding, failure: Failure) -> Finding:
    reason = phrase(
        "trend.reason.forecast", **{name: round(time) for name, time in failure._asdict().items()}
    )
    return Finding(finding.level, (*finding.reasons, reason))


def raised_by_loss(finding: Finding) -> Finding:
    """A sensor lost during acceleration may be buried."""
    level = WARNINGS[min(RANK[finding.level], len(WARNINGS) - 1)]
    return Finding(level, (phrase("trend.reason.lost"), *finding.reasons))


def tangent_angle(speed: float, steady: float) -> float:
    return round(degrees(atan(speed / steady)), 1)
