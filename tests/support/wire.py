"""A pty behind a stable link, as a USB adapter is behind its by-path name."""

import os
import threading
import tty
from contextlib import suppress


def distance_line(metres):
    return f"距离：{metres:.2f} m\r\n".encode("gbk")


class Wire:
    """Set `line` to the bytes that the board repeats, or to None for silence."""

    def __init__(self, link, period=0.02):
        self.link = link
        self.line = None
        self.master = self._slave = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._repeat, args=(period,), daemon=True)
        self._thread.start()

    def plug(self):
        master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(master, False)
        os.symlink(os.ttyname(self._slave), self.link)
        self.master = master
        return self

    def unplug(self):
        with self._lock:
            if self.master is not None:
                os.unlink(self.link)
                os.close(self.master)
                os.close(self._slave)
                self.master = None

    def measure(self, metres):
        self.line = distance_line(metres)

    def write(self, data):
        """Send all of it, waiting for the reader where it has to."""
        with self._lock:
            os.set_blocking(self.master, True)
            while data:
                data = data[os.write(self.master, data) :]
            os.set_blocking(self.master, False)

    def close(self):
        self._closed.set()
        self._thread.join()
        self.unplug()

    def _repeat(self, period):
        while not self._closed.wait(period):
            with self._lock, suppress(BlockingIOError):
                if (line := self.line) and self.master is not None:
                    os.write(self.master, line)
