"""`[archive]` and `[backup]`: what is kept, and for how long."""

from typing import Annotated

from gateway.config import kinds
from gateway.config.schema import Key, Section


class Archive(Section, frozen=True, kw_only=True):
    interval: Annotated[
        float,
        Key(
            'Samples become one record per interval. `"0s"` keeps each, rejected ones flagged.',
            kinds.duration("0s", "1h", "10s"),
            '"10s"',
        ),
    ] = 10.0


class Backup(Section, frozen=True, kw_only=True):
    pass
