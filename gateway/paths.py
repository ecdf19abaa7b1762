"""Where the configuration and the state are, for callers that cannot afford to load either."""

import os

DEFAULT_CONFIG = "/etc/slopegate/config.toml"
DEFAULT_STATE_DIR = "/var/lib/slopegate"


def config_path(given: str | None) -> str:
    return given or os.environ.get("SLOPEGATE_CONFIG") or DEFAULT_CONFIG
