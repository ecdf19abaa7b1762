"""`[web]` and `[report]`: the site page and the printed report."""

import re
from datetime import time
from pathlib import Path
from typing import Annotated

from gateway.config import kinds
from gateway.config.schema import ConfigError, Key, Section

_HOST = re.compile(r"[a-z0-9_]([a-z0-9_.-]{0,252})|[0-9a-f.]*:[0-9a-f.]*:[0-9a-f:.]*")
_TIME_OF_DAY = re.compile(r"(\d\d?)[:：](\d\d)")


def parse_host(text: str) -> str:
    """A name or an address, with no scheme, port or path."""
    host = text.strip().strip("[]").lower()
    if not _HOST.fullmatch(host):
        raise ValueError(text)
    return host


def _time_of_day(text: str) -> time:
    if not (match := _TIME_OF_DAY.fullmatch(text.strip())):
        raise ValueError(text)
    return time(int(match[1]), int(match[2]))


ADDRESS = kinds.text_kind("web.kind.host", '"0.0.0.0"', parse_host)
HOST_NAME = kinds.text_kind("web.kind.host", '"k12.example.com"', parse_host)
TIME_OF_DAY = kinds.text_kind("report.kind.time_of_day", '"08:00"', _time_of_day)


class Web(Section, frozen=True, kw_only=True):
    host: Annotated[str, Key("The address to listen on. Any but loopback needs `token_file`.", ADDRESS)] = (
        "127.0.0.1"
    )
    port: Annotated[int, Key("The port; 0 takes a free one.", kinds.integer(0, 65535, 8080))] = 8080
    token_file: Annotated[
        Path | None, Key("A file with the token that visitors must give: 16 characters or more.", kinds.PATH)
    ] = None
    hosts: Annotated[
        tuple[str, ...],
        Key("Other names that the page is reached by, as through a proxy.", kinds.list_of(HOST_NAME)),
    ] = ()

    def check(self) -> None:
        if self.hosts and not self.token_file:
            raise ConfigError("hosts", "config.needs", other="token_file")


class Report(Section, frozen=True, kw_only=True):
    shifts: Annotated[
        tuple[time, ...],
        Key("When shifts begin, for `report --shift`.", kinds.list_of(TIME_OF_DAY), '["08:00", "20:00"]'),
    ] = (time(8), time(20))

    def check(self) -> None:
        if not self.shifts:
            raise ConfigError("shifts", "report.no_shifts")
