"""Tests wait on conditions. The deadline only ends a test that would otherwise hang."""

import socket
import time

PATIENCE = 60


def until(condition, what="", patience=PATIENCE):
    """The condition's first truthy result. `what` may be a callable that describes the failure."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting: {what() if callable(what) else what}"
        time.sleep(0.02)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
