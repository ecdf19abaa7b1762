"""Follows changes of the clock, and corrects doubtful stamps once the true time is known."""

from __future__ import annotations

import logging
from itertools import pairwise
from typing import TYPE_CHECKING

import msgspec

from gateway.acquire.timekeeper import Setting
from gateway.archive.writing import Batch
from gateway.clock import Span
from gateway.daemon.part import Part

if TYPE_CHECKING:
    from gateway.daemon.station import Station

log = logging.getLogger(__name__)

# Under this a correction would be no truer than the stamp that it moved.
_SMALLEST_SHIFT = 1.0


class Timing(Part):
    def __init__(self, station: Station) -> None:
        super().__init__(station)
        self._steps = 0
        self._spans = [*station.saved.spans, station.ledger.span]

    def start(self) -> None:
        with self.station.lock:
            self._correct_doubtful()

    def tick(self, now: float) -> None:
        with self.station.lock:
            if setting := self.station.ledger.keeper.check():
                self._adopt(setting)

    def reconfigure(self) -> None:
        self.station.ledger.keeper.config = self.station.config.clock

    def status(self) -> int:
        return self._steps

    def _adopt(self, setting: Setting) -> None:
        station, ledger = self.station, self.station.ledger
        step = setting.offset - ledger.keeper.setting.offset
        station.intake.intervals.close()
        ledger.keeper.setting = setting
        self._spans.append(ledger.open_span())
        if step:
            self._steps += 1
            station.watch.clock_stepped(step)
        log.info("the clock moved by %.1f s; source %s, %s", step, setting.source, ledger.span.trust)
        change = {"change": "stepped" if step else "confirmed", "step_s": round(step, 3)}
        self._correct_doubtful()
        station.log_event("clock", None, {**change, "source": setting.source, "trusted": setting.trusted})

    def _correct_doubtful(self) -> None:
        """Within one boot the monotonic clock ties every span to the present one."""
        truth = self._spans[-1]
        if truth.trust != "trusted":
            return
        for span, following in pairwise(self._spans):
            if span.trust == "doubtful" and span.id < following.id:
                self._correct(span, following, truth)
        self._spans = [truth]

    def _correct(self, span: Span, following: Span, truth: Span) -> None:
        shift = round(truth.offset - span.offset, 3)
        if abs(shift) < _SMALLEST_SHIFT:
            shift = 0.0
        until = following.since - following.offset + span.offset
        corrected = msgspec.structs.replace(span, trust="corrected", shift=shift, until=until)
        self.station.committer.add(Batch(spans={span.id: corrected}))
        data = {"change": "corrected", "from_seq": span.id, "to_seq": following.id - 1, "shift_s": shift}
        self.station.log_event("clock", None, {**data, "source": truth.source})
