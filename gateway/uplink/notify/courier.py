"""Carries one notifier's messages, in its own thread, so that a hanging service delays no other."""

import threading
import time
from datetime import datetime
from typing import Literal, Protocol

import msgspec

from gateway.config.notify import Notifier
from gateway.errors import UserError
from gateway.readings import utc
from gateway.uplink.notify.attempt import DeliveryError
from gateway.uplink.notify.channels import Channel, open_channel
from gateway.uplink.notify.ledger import Errand
from gateway.uplink.notify.notices import Notice
from gateway.uplink.notify.pacing import Pace


class NotifierStatus(msgspec.Struct, kw_only=True):
    """A notifier's link, and its counters since the daemon started."""

    service: str
    state: Literal["untried", "ok", "failing"] = "untried"
    waiting: int = 0
    sent: int = 0
    dropped: int = 0
    last_sent: datetime | None = None
    error: str | None = None


class Office(Protocol):
    """Where a courier takes errands from and reports to."""

    def now(self) -> float: ...
    def waiting(self, name: str) -> list[Errand]: ...
    def word(self, errand: Errand) -> Notice: ...
    def report(self, courier: "Courier", errand: Errand | None, failure: UserError | None) -> None: ...


def has_arrived(failure: UserError | None) -> bool:
    return failure is None or (isinstance(failure, DeliveryError) and failure.arrived)


class Courier:
    def __init__(self, name: str, settings: Notifier, office: Office) -> None:
        self.name = name
        self.settings = settings
        self.pace = Pace(settings.service)
        self.status = NotifierStatus(service=settings.service)
        self._office = office
        self._channel: Channel | None = None
        self._sending = threading.Lock()
        self._news = threading.Event()
        self._stopped = False
        self._passed_over: set[str] = set()
        self._thread = threading.Thread(target=self._run, name=f"notify-{name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._news.set()

    def stop(self) -> None:
        self._stopped = True
        self._news.set()

    def try_out(self, notice: Notice) -> UserError | None:
        """Send one message now, from the caller's thread, if the service's limits allow."""
        with self._sending:
            if (wait := self.pace.allowed_at(urgent=False) - time.monotonic()) > 0:
                return UserError("notify.failure.too_soon", seconds=wait + 1)
            self._channel = None  # A trial must find out that a secret's file is gone.
            failure = self._send(notice)
        self._office.report(self, None, failure)
        self.wake()
        return failure

    def _run(self) -> None:
        try:
            self._open()
        except UserError as failure:
            self.status.state = "failing"
            self._office.report(self, None, failure)
        while not self._stopped:
            self._news.clear()
            errand = self._choose()
            wait = self.pace.ready_at(urgent=errand.urgent) - time.monotonic() if errand else None
            if errand and wait is not None and wait <= 0:
                self._carry(errand)
            elif not self._stopped:
                self._news.wait(wait)

    def _choose(self) -> Errand | None:
        """The gravest that has not just failed: a message that is always refused must block no other."""
        waiting = self._office.waiting(self.name)
        others = [errand for errand in waiting if errand.alert.id not in self._passed_over]
        if not others:
            self._passed_over.clear()
        return next(iter(others or waiting), None)

    def _carry(self, errand: Errand) -> None:
        with self._sending:
            failure = self._send(self._office.word(errand))
        if has_arrived(failure):
            self._passed_over.clear()
        else:
            self._passed_over.add(errand.alert.id)
        self._office.report(self, errand, failure)

    def _open(self) -> Channel:
        """Secrets are read each time, so a new one needs no restart. A failing disk keeps the old."""
        try:
            self._channel = open_channel(self.settings)
        except UserError:
            if self._channel is None:
                raise
        return self._channel

    def _send(self, notice: Notice) -> UserError | None:
        failure = None
        try:
            self._open().send(notice, self._office.now())
        except UserError as error:
            failure = error
        except Exception as error:  # Such as no memory for a thread. This one must live on.
            failure = UserError("notify.failure.internal", detail=type(error).__name__)
        if has_arrived(failure):
            self.pace.succeeded(time.monotonic())
            self.status.sent += 1
            self.status.last_sent = utc(self._office.now())
        else:
            self.pace.failed(time.monotonic(), getattr(failure, "blocked_for", 0.0))
        self.status.state = "failing" if failure else "ok"
        return failure
