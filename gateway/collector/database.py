"""Connects to PostgreSQL. Nothing here repeats the DSN, since it may hold a password."""

import logging
import os
from pathlib import Path

import psycopg
from psycopg import conninfo, pq

from gateway.collector.schema import Database
from gateway.config import read_secret
from gateway.errors import UsageError

log = logging.getLogger(__name__)

# A database that vanishes without a word must not hang the collector.
_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "tcp_user_timeout": "60000",
    "fallback_application_name": "slopegate collect",
    "client_encoding": "UTF8",
}


class DatabaseAddress:
    def __init__(self, dsn: str, password_file: Path | None) -> None:
        try:
            given = conninfo.conninfo_to_dict(dsn)
        except (psycopg.Error, ValueError):
            raise UsageError("collect.bad_dsn") from None
        if "password" in given and dsn != os.environ.get("SLOPEGATE_COLLECT_DATABASE"):
            log.warning(
                "others on this machine can read the password in --database: use --database-password-file"
            )
        from_file = {"password": read_secret(password_file)} if password_file else {}
        self._conninfo = conninfo.make_conninfo("", **{**_DEFAULTS, **given, **from_file})

    def connect(self) -> Database:
        db = psycopg.connect(self._conninfo, autocommit=True)
        # In a zone with summer time, a shift of one day is not always 24 hours.
        db.execute("SET TimeZone = 'UTC'")
        return db

    def is_up(self) -> bool:
        return pq.PGconn.ping(self._conninfo.encode()) == pq.Ping.OK


def first_line(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).strip().partition("\n")[0]
