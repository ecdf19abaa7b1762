"""Alerts, and the numbered event log that holds every change to them and every act of people."""

from datetime import datetime
from typing import Any, Literal

import msgspec

from gateway.levels import Level
from gateway.text import Phrase

AlertKind = Literal["movement", "rain", "fault", "manual"]
AlertState = Literal["open", "acknowledged", "closed"]
Change = Literal["opened", "raised", "renewed", "updated", "acknowledged", "closed"]
Verdict = Literal["real", "false-alarm", "bracket-bumped"]

CALLS_FOR_ATTENTION: frozenset[Change] = frozenset({"opened", "raised", "renewed"})


class SimilarCase(msgspec.Struct, frozen=True):
    """An earlier episode that resembles an alert."""

    id: str
    time: datetime
    point: str | None
    level: Level
    verdict: Verdict | None
    similarity: float


class Alert(msgspec.Struct, frozen=True, kw_only=True):
    """One episode as it stood after one change. The id stays; `seq` names the change."""

    id: str
    seq: int
    time: datetime
    site: str
    point: str | None
    """None for a fault of the gateway itself."""
    kind: AlertKind
    level: Level
    state: AlertState
    reasons: tuple[str, ...]
    message: str
    change: Change
    opened: datetime
    subject: str = ""
    """What tells one fault of a point from another, such as `board:ranger` or `disk`."""
    causes: tuple[Phrase, ...] = ()
    """The reasons as catalogue keys and numbers, for showing in another language."""
    by: str | None = None
    why: str | None = None
    verdict: Verdict | None = None
    similar: tuple[SimilarCase, ...] = ()
    silenced: bool = False
    """People asked for quiet: no notifier or siren, though it is published and archived."""
    drill: bool = False
    simulated: bool = False
    doubtful_time: bool = False


EventKind = Literal["alert", "audit", "board", "clock", "delivery", "storage", "audit_head"]


class Event(msgspec.Struct, frozen=True):
    """One entry of the log. An `audit` event's data holds `action`, `by` and `why` at least."""

    seq: int
    time: datetime
    kind: EventKind
    point: str | None
    data: dict[str, Any]
    span: int = 0
    number: int = 0
    """Its place in the log, from 1, once it is committed."""

    def alert(self) -> Alert:
        return msgspec.convert({**self.data, "time": self.time}, Alert)
