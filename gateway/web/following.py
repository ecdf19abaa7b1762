"""A view runs for months, so it follows its configuration file as the daemon does."""

import os
from contextlib import suppress

from gateway.config import Config, ConfigError, load


class FollowedConfig:
    def __init__(self, path: str, loaded: Config) -> None:
        self._path = path
        self._stamp = self._file_stamp()
        self._config = loaded

    def current(self) -> Config:
        """The newest good configuration: a bad edit changes nothing."""
        if (stamp := self._file_stamp()) != self._stamp:
            self._stamp = stamp
            with suppress(ConfigError):
                self._config = load(self._path)
        return self._config

    def _file_stamp(self) -> tuple[int, int] | None:
        try:
            info = os.stat(self._path)
        except OSError:
            return None
        return info.st_mtime_ns, info.st_size
