"""The time of failure by inverse velocity (Fukuzono 1985), fitted over several windows at once."""

from itertools import pairwise
from math import exp, log, sqrt
from typing import NamedTuple

from gateway.patrol.trend.history import Mean

# A slope's speed wavers by about this share, however good the sensor.
_WAVER = 0.08
# Inverse velocity is seldom quite straight. This is the error for each time-left that a window spans.
_BEND = 0.12
_LEAST_SPEEDS = 3
_WINDOW_GROWTH = 1.25
# No line is extended further than this many times the acceleration's own length.
_FURTHEST = 5
_LEAST_SPREAD = 0.25


class Failure(NamedTuple):
    """Unix seconds."""

    likely: float
    earliest: float
    latest: float


class _Fit(NamedTuple):
    log_left: float
    variance: float


def forecast_failure(path: list[Mean], error: float, now: float) -> Failure | None:
    """`path` is the movement since the onset, newest first, and `error` that of each of its means."""
    fits = _fit_windows(path, error, now)
    if not fits:
        return None
    weights = [1 / fit.variance**2 for fit in fits]
    total = sum(weights)
    middle = sum(weight * fit.log_left for weight, fit in zip(weights, fits, strict=True)) / total
    variance = sum(
        weight * (fit.variance + (fit.log_left - middle) ** 2)
        for weight, fit in zip(weights, fits, strict=True)
    )
    spread = min(1.5 * sqrt(variance / total + _LEAST_SPREAD**2), 2.0)
    return Failure(now + exp(middle), now + exp(middle - spread), now + exp(middle + spread))


def _fit_windows(path: list[Mean], error: float, now: float) -> list[_Fit]:
    """A weighted line through inverse velocity against age, for ever longer windows that end now."""
    fits: list[_Fit] = []
    total = ages = squares = inverses = products = 0.0
    count, fitted_to = 0, 0.0
    soonest = (path[0][0] - path[1][0]) / 2 if len(path) > 1 else 0.0
    for (young_time, young), (old_time, old) in pairwise(path):
        if young <= old:
            continue
        age, inverse = now - (young_time + old_time) / 2, (young_time - old_time) / (young - old)
        weight = 1 / (inverse * inverse * (_WAVER**2 + 2 * (error / (young - old)) ** 2))
        total += weight
        ages += weight * age
        squares += weight * age * age
        inverses += weight * inverse
        products += weight * age * inverse
        count += 1
        if count < _LEAST_SPEEDS or age < _WINDOW_GROWTH * fitted_to:
            continue
        fitted_to = age
        mean_age, mean_inverse = ages / total, inverses / total
        leverage = squares - ages * mean_age
        slope = (products - ages * mean_inverse) / leverage if leverage > 0 else 0.0
        if slope <= 0:
            continue
        reach = mean_inverse / slope
        left = max(reach - mean_age, soonest, 0.1 * mean_age)
        scatter = (1 / total + reach * reach / leverage) / (slope * left) ** 2
        if left < _FURTHEST * (now - path[-1][0]):
            fits.append(_Fit(log(left), scatter + (_BEND * age / left) ** 2))
    return fits
