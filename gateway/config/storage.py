"""`[archive]` and `[backup]`: what is kept, and for how long."""

from pathlib import Path
from typing import Annotated

from gateway.config import kinds
from gateway.config.schema import ConfigError, Key, Section

_LEAST_SIZE = 10**6


class Archive(Section, frozen=True, kw_only=True):
    interval: Annotated[
        float,
        Key(
            'Samples become one record per interval. `"0s"` keeps each, rejected ones flagged.',
            kinds.duration("0s", "1h", "10s"),
            '"10s"',
        ),
    ] = 10.0
    keep: Annotated[
        float,
        Key(
            "How long live records are kept. Roll-ups, events and the samples around alerts stay for ever.",
            kinds.duration("1d", "100y", "400d"),
            '"400d"',
        ),
    ] = 400 * 86400.0
    max_size: Annotated[
        int, Key("Beyond this size the oldest records go, undelivered ones last.", kinds.BYTES, '"4 GB"')
    ] = 4 * 10**9

    def check(self) -> None:
        if self.max_size < _LEAST_SIZE:
            raise ConfigError("max_size", "recovery.cap_too_small")


class Backup(Section, frozen=True, kw_only=True):
    folder: Annotated[
        Path, Key("Where they go. It must exist, so that a missing USB stick is noticed.", kinds.PATH)
    ]
    every: Annotated[float, Key("How often one is made.", kinds.duration("1s", "365d", "1d"), '"1d"')] = (
        86400.0
    )
    keep: Annotated[int, Key("How many of the scheduled ones are kept.", kinds.integer(1, 1000, 7))] = 7
