"""Words a track's state as the figures of an assessment."""

from math import expm1
from typing import Any

from gateway.assessment import Forecast, NextLimit
from gateway.config.points import Point
from gateway.levels import Finding
from gateway.patrol.trend.grading import DAY, tangent_angle
from gateway.patrol.trend.limits import rounded
from gateway.patrol.trend.track import Track
from gateway.readings import utc
from gateway.text import Phrase, phrase

_FEWEST_READINGS = 4
_FEWEST_SECONDS = 8.0
_QUICK = 600.0
# A limit further off than this, at the present speed, is no prediction.
_FORESEEABLE = 5 * 365 * DAY
_STEP_IS_NEWS = 7 * DAY

_TOO_FEW = phrase("trend.normal.too_few")
_NO_FORECAST = {why: phrase(f"trend.no_forecast.{why}") for why in ("still", "steady", "no_trend", "slight")}

Figures = dict[str, Any]


def figures_of(track: Track, point: Point, tightened: float, now: float) -> tuple[Figures, Finding]:
    """Fields for an `Assessment`, and the finding to give when there is nothing to warn of."""
    history, noise, moving = track.history, track.noise, track.kinematics
    figures: Figures = {
        "source": track.source,
        "data_time": utc(track.newest),
        "baseline_time": utc(track.baseline_time),
        "displacement_mm": round(track.jumps.displacement, 2) + 0.0,
    }
    if track.source != "gnss":
        figures["baseline"] = round(track.baseline / (-1000 if track.source == "distance" else 1), 6)
    watched = history.newest - history.first
    if len(history) < _FEWEST_READINGS or watched < _FEWEST_SECONDS:
        figures["no_forecast"] = phrase("trend.no_forecast.too_few")
        return figures, Finding("normal", (_TOO_FEW,))
    span = min(watched, max(DAY, 3 * noise.interval))
    detectable = round(_detectable(track, span), 1)
    figures["noise_mm"] = round(noise.error(), 3)
    figures["detectable_mm"], figures["detectable_window_s"] = detectable, round(span)
    _add_forecast(figures, track, now)
    if not (present := moving.present):
        return figures, Finding(
            "normal", (phrase("trend.normal.still", least=detectable, seconds=round(span)),)
        )
    velocity = figures["velocity_mm_day"] = rounded(present.way * present.latest * DAY)
    figures["velocity_error_mm_day"] = rounded(present.error * DAY)
    figures["velocity_window_s"] = round(present.latest_span, 1)
    if rise := moving.acceleration:
        figures["acceleration_mm_day2"] = rounded(present.way * rise.rate * DAY * DAY)
        figures["onset"] = utc(history.clock_time(rise.onset))
    if moving.steady:
        figures["steady_mm_day"] = rounded(present.way * moving.steady * DAY)
        figures["tangent_angle_deg"] = tangent_angle(present.latest, moving.steady)
    figures["next_limit"] = _next_limit(track, point, tightened, now)
    return figures, Finding("normal", (phrase("trend.normal.slow", speed=abs(velocity)),))


def remarks_on(track: Track) -> list[Phrase]:
    remarks = []
    if track.air and track.air.corrected:
        remarks.append(phrase("trend.remark.corrected"))
    elif track.air:
        kind = "uncorrected" if track.air.factor is None else "thermometer_silent"
        quick = max(_QUICK, 3 * track.noise.interval)
        slow = max(DAY, 4 * quick)
        remarks.append(
            phrase(
                f"trend.remark.{kind}",
                quick=round(_detectable(track, quick)),
                quick_seconds=round(quick),
                slow=round(_detectable(track, slow)),
                slow_seconds=round(slow),
            )
        )
    if track.jumps.held:
        time, reading = track.jumps.held[0]
        remarks.append(phrase("trend.remark.jump", size=round(reading - track.jumps.reading, 1), at=time))
    step = track.jumps.step
    if step and step.kind != "slip" and track.newest - step.time < _STEP_IS_NEWS:
        remarks.append(phrase(f"trend.remark.{step.kind}", size=round(step.size, 1), at=step.time))
    return remarks


def _detectable(track: Track, span: float) -> float:
    """The least steady travel in `span` that would be seen."""
    newest = track.history.newest
    return track.scales.allowance(span / 3) + track.drift(newest - span, newest)


def _add_forecast(figures: Figures, track: Track, now: float) -> None:
    failure, moving = track.failure, track.kinematics
    if failure and now <= failure.latest:
        figures["forecast"] = Forecast(*map(utc, failure))
    elif failure:
        figures["no_forecast"] = phrase("trend.no_forecast.passed", at=round(failure.likely))
    elif moving.acceleration:
        figures["no_forecast"] = _NO_FORECAST["slight" if moving.failure else "no_trend"]
    else:
        figures["no_forecast"] = _NO_FORECAST["steady" if moving.present else "still"]


def _next_limit(track: Track, point: Point, tightened: float, now: float) -> NextLimit | None:
    """The first limit ahead: at the present speed, or along the forecast curve where there is one."""
    present = track.kinematics.present
    if not present:
        return None
    moved = present.way * track.jumps.displacement
    ahead = [
        (limit * tightened - moved, level, "displacement", round(limit * tightened, 1))
        for level, limit in point.displacement_above.items()
        if limit * tightened > abs(moved)
    ]
    if track.source == "distance" and present.way > 0:
        # These limits are held against the distance as measured.
        measured = -track.jumps.reading / (track.air.factor or 1.0 if track.air else 1.0)
        ahead += [
            (measured - limit * 1000, level, "distance", limit)
            for level, limit in point.distance_below.items()
            if measured > limit * 1000
        ]
    if not ahead:
        return None
    gap, level, quantity, limit = min(ahead)
    newest, seconds = track.history.newest, gap / present.latest
    if track.failure and (left := track.failure.likely - newest) > 0:
        seconds = -left * expm1(-seconds / left)
    if seconds > _FORESEEABLE or newest + 2 * seconds < now:
        return None
    return NextLimit(level, quantity, limit, utc(newest + seconds))
