"""What the sentinel owes systemd: readiness, the watchdog, and a log that suits the journal."""

import logging
import os
import queue
import socket
import sys
import threading
import time
from contextlib import suppress

_BURST_LINES = 10
_BURST_SECONDS = 600.0
_MAX_WAITING_LINES = 1000
_MAX_KINDS = 1000
_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}


class Notifier:
    """sd_notify. It takes its variables out of the environment, so that no child speaks for us."""

    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        watchdog = os.environ.pop("WATCHDOG_USEC", "")
        self._feed_every = int(watchdog) / 4e6 if watchdog.isdigit() else None
        self._fed_at = -float("inf")

    def send(self, *lines: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
                link.sendto("\n".join(lines).encode(), socket.MSG_DONTWAIT, self._address)

    def feed_watchdog(self) -> None:
        if self._feed_every is not None and time.monotonic() - self._fed_at >= self._feed_every:
            self._fed_at = time.monotonic()
            self.send("WATCHDOG=1")


class Throttle(logging.Filter):
    """Lets each kind of line through ten times in ten minutes, and then says how many it held back.

    A kind is a template with its first value, which names the board, alert or link.
    """

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[tuple[object, str], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        first = record.args[0] if isinstance(record.args, tuple) and record.args else ""
        kind, now = (record.msg, str(first)), time.monotonic()
        since, count = self._seen.pop(kind, (now, 0))
        if now - since >= _BURST_SECONDS:
            if count > _BURST_LINES:
                record.msg = f"{record.msg} (and {count - _BURST_LINES} like it before)"
            since, count = now, 0
        self._seen[kind] = (since, count + 1)
        if len(self._seen) > _MAX_KINDS:
            self._seen.pop(next(iter(self._seen)), None)
        return count < _BURST_LINES


class JournalHandler(logging.Handler):
    """Writes from its own thread, so that a stuck journal cannot hold up an alert."""

    def __init__(self) -> None:
        super().__init__()
        # The journal adds its own time, and reads a line's priority from its prefix.
        self._journal = "JOURNAL_STREAM" in os.environ
        self.setFormatter(
            logging.Formatter("%(message)s" if self._journal else "%(asctime)s %(levelname)s %(message)s")
        )
        self.addFilter(Throttle())
        self._records: queue.SimpleQueue[logging.LogRecord | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._write, name="log", daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._records.qsize() < _MAX_WAITING_LINES:
            self._records.put(record)

    def close(self) -> None:
        self._records.put(None)
        self._thread.join(0.2)
        super().close()

    def _write(self) -> None:
        while record := self._records.get():
            prefix = f"<{_PRIORITIES.get(record.levelno, 2)}>" if self._journal else ""
            with suppress(OSError, TypeError, ValueError):
                lines = "".join(f"{prefix}{line}\n" for line in self.format(record).splitlines())
                os.write(sys.stderr.fileno(), lines.encode(errors="backslashreplace"))


def log_to_journal() -> None:
    logging.basicConfig(level=logging.INFO, handlers=[JournalHandler()], force=True)
