"""The client side of the control socket: one JSON line out, one JSON line back.

It imports little, because `slopegate ask` pays for every import.
"""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gateway.errors import UsageError, UserError

SOCKET_NAME = "control.sock"
RUNTIME_DIR = "/run/slopegate"
MAX_REQUEST_BYTES = 256 * 1024

Folder = str | os.PathLike[str]


class NoDaemonError(UserError):
    """Nothing listens on the control socket."""


@contextmanager
def socket_address(state_dir: Folder) -> Iterator[str]:
    """A short name for the socket, since an address holds only 107 bytes of path."""
    folder = os.open(state_dir, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_NAME}"
    finally:
        os.close(folder)


def socket_folders(state_dir: Folder) -> tuple[str, str]:
    """The state folder, and the place in memory that the daemon uses when that disk is unwritable."""
    folder = os.path.realpath(state_dir)
    return folder, os.path.join(RUNTIME_DIR, folder.replace("/", "-").strip("-")[-200:])


def _connect(state_dir: Folder, wait: float) -> socket.socket:
    for folder in socket_folders(state_dir):
        link = socket.socket(socket.AF_UNIX)
        link.settimeout(wait)
        try:
            with socket_address(folder) as address:
                link.connect(address)
            return link
        except OSError as error:
            link.close()
            if isinstance(error, PermissionError) and not folder.startswith(RUNTIME_DIR):
                raise UserError("core.no_access", folder=folder) from None
            if isinstance(error, BlockingIOError | TimeoutError):
                raise UserError("core.no_answer", seconds=wait) from None
    raise NoDaemonError("core.no_daemon", folder=os.fspath(state_dir))


def call(state_dir: Folder, op: str, /, *, wait: float = 10.0, **arguments: object) -> Any:
    """Ask the running daemon to do `op`, and return its result or raise its refusal."""
    request = json.dumps({"op": op, "arguments": arguments}).encode() + b"\n"
    if len(request) > MAX_REQUEST_BYTES:
        raise UsageError("core.request_too_large", limit=MAX_REQUEST_BYTES)
    with _connect(state_dir, wait) as link, link.makefile("rb") as stream:
        try:
            link.sendall(request)
            line = stream.readline()
        except OSError:
            line = b""
    if not line.endswith(b"\n"):
        raise UserError("core.no_answer", seconds=wait)
    reply = json.loads(line)
    if "error" in reply:
        key, values = reply["error"]
        raise (UsageError if reply.get("usage") else UserError)(key, **values)
    return reply["result"]
