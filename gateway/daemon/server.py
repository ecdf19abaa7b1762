"""The server side of the control socket. Only the service's user and group can reach it."""

import logging
import os
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from gateway.control import MAX_REQUEST_BYTES, socket_address, socket_folders
from gateway.errors import UsageError, UserError

log = logging.getLogger(__name__)

MAX_CLIENTS = 48
_PATIENCE_SECONDS = 10.0


class _Request(msgspec.Struct):
    op: str
    arguments: dict[str, Any] = {}


class ControlServer:
    def __init__(self, state_dir: Path, call: Callable[..., Any]) -> None:
        self._folders = socket_folders(state_dir)
        self._call = call
        self._clients = threading.BoundedSemaphore(MAX_CLIENTS)
        self._bound_in: str | None = None

    def keep_open(self) -> None:
        """Listen, if a broken disk has prevented it so far. The caller holds the daemon's lock."""
        for folder in () if self._bound_in else self._folders:
            listener = socket.socket(socket.AF_UNIX)
            try:
                self._bind(listener, folder)
            except OSError as error:
                listener.close()
                log.warning("cannot open the control socket in %s: %s", folder, error.strerror)
                continue
            self._bound_in = folder
            threading.Thread(target=self._accept, args=(listener,), name="control", daemon=True).start()
            return

    def close(self) -> None:
        if self._bound_in:
            with suppress(OSError), socket_address(self._bound_in) as address:
                os.unlink(address)

    @staticmethod
    def _bind(listener: socket.socket, folder: str) -> None:
        os.makedirs(folder, 0o770, exist_ok=True)
        with socket_address(folder) as address:
            with suppress(FileNotFoundError):
                os.unlink(address)
            listener.bind(address)
            os.chmod(address, 0o660)
        listener.listen(MAX_CLIENTS)

    def _accept(self, listener: socket.socket) -> None:
        while self._clients.acquire():
            try:
                link, _ = listener.accept()
                threading.Thread(target=self._serve, args=(link,), name="request", daemon=True).start()
            except (OSError, RuntimeError) as error:  # Out of descriptors or threads, for now.
                log.warning("cannot take a request: %s", error)
                self._clients.release()
                threading.Event().wait(1)

    def _serve(self, link: socket.socket) -> None:
        try:
            with suppress(OSError), link, link.makefile("rb") as stream:
                link.settimeout(_PATIENCE_SECONDS)
                link.sendall(self._answer(stream.readline(MAX_REQUEST_BYTES)) + b"\n")
        finally:
            self._clients.release()

    def _answer(self, line: bytes) -> bytes:
        try:
            return msgspec.json.encode({"result": self._run(line)})
        except UserError as error:
            return msgspec.json.encode(
                {"error": error.phrase, "usage": isinstance(error, UsageError)}, enc_hook=str
            )
        except Exception as error:
            log.exception("a request failed")
            return msgspec.json.encode(
                {"error": UserError("core.internal", detail=type(error).__name__).phrase}
            )

    def _run(self, line: bytes) -> Any:
        try:
            request = msgspec.json.decode(line, type=_Request)
        except (ValueError, RecursionError) as error:
            raise UsageError("core.bad_request", detail=str(error)) from None
        return self._call(request.op, **request.arguments)
