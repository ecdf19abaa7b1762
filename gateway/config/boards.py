"""`[boards.NAME]`: one device on a port."""

from typing import Annotated
from urllib.parse import urlsplit

from gateway.config import kinds
from gateway.config.schema import ConfigError, Key, Section


def _port(text: str) -> str:
    if "://" in text:
        url = urlsplit(text)
        if url.scheme != "socket" or not url.hostname or not url.port or url.username:
            raise ValueError(text)
    return text


PORT = kinds.text_kind("config.kind.port", '"/dev/ttyUSB0"', _port)
PROTOCOL = kinds.one_of("ranger-console", "ranger-poll", "gnss-console", "nmea", "framed", "modbus-rtu")


class Board(Section, frozen=True, kw_only=True):
    port: Annotated[str, Key("A serial device, best by its `by-path` link, or `socket://HOST:PORT`.", PORT)]
    protocol: Annotated[str, Key("What the board speaks.", PROTOCOL)]
    point: Annotated[str, Key("The point that it measures.", kinds.NAME)]
    baud: Annotated[
        int | None, Key("Bits a second.", kinds.integer(300, 4_000_000, 9600), "the protocol's own")
    ] = None
    poll: Annotated[
        float | None,
        Key("How often a polled board is asked.", kinds.duration("0.01s", "1d", "10s"), "the protocol's own"),
    ] = None
    timeout: Annotated[
        float | None,
        Key("How long to wait for its reply.", kinds.duration("0.01s", "60s", "1s"), "the protocol's own"),
    ] = None
    release_lines: Annotated[
        bool,
        Key(
            "Release RTS, then DTR, after opening: they can hold an STM32 in its boot loader.", kinds.BOOLEAN
        ),
    ] = True
    simulated: Annotated[bool, Key("Mark its records and alerts as simulated.", kinds.BOOLEAN)] = False


def check_ports(boards: dict[str, Board]) -> None:
    """Two readers on one port would each get half its bytes."""
    users: dict[str, str] = {}
    for name, board in boards.items():
        if users.setdefault(board.port, name) != name:
            raise ConfigError(f"boards.{name}.port", "config.port_taken", other=users[board.port])
