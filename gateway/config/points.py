"""`[points.NAME]` and `[patrol]`: what is watched, and its limits."""

from typing import Annotated

import msgspec

from gateway.config import kinds
from gateway.config.schema import Key, Section
from gateway.levels import Level


class Point(Section, frozen=True, kw_only=True):
    names: Annotated[
        tuple[str, ...], Key("What people call it, in any language.", kinds.list_of(kinds.TEXT))
    ] = ()
    distance_below: Annotated[
        dict[Level, float],
        Key(
            "The level for a distance under each limit. `{}` turns it off.",
            kinds.by_level(kinds.METRES, falling=True),
            '{ yellow = "0.5 m", red = "0.3 m" }',
        ),
    ] = msgspec.field(default_factory=lambda: {"yellow": 0.5, "red": 0.3})
    tilt_above: Annotated[
        dict[Level, float],
        Key("The level for a tilt, either way, over each limit.", kinds.by_level(kinds.DEGREES)),
    ] = {}
    confirm: Annotated[
        float,
        Key(
            "How long samples must agree before a limit holds; at least three must.",
            kinds.duration("0s", "1h", "2s"),
            '"2s"',
        ),
    ] = 2.0
    deadband: Annotated[
        float, Key("How far a distance must come back before its limit lets go.", kinds.METRES, '"2 cm"')
    ] = 0.02
    hold: Annotated[
        float,
        Key(
            "How long data must be good and within limits before an alert under red closes.",
            kinds.duration("0s", "30d", "10min"),
            '"10min"',
        ),
    ] = 600.0
    stale_after: Annotated[
        float | None,
        Key(
            "How long a sensor may be silent or blind before its data is lost.",
            kinds.duration("0.1s", "365d", "60s"),
            "the greater of 60 s and three sample intervals",
        ),
    ] = None


class Patrol(Section, frozen=True, kw_only=True):
    every: Annotated[
        float, Key("How often the trend patrol runs.", kinds.duration("0.1s", "1h", "30s"), '"30s"')
    ] = 30.0
