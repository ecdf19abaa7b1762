"""The TOML configuration: one module per group of sections."""

from gateway.config.files import load, read_secret
from gateway.config.schema import ConfigError
from gateway.config.site import Config

__all__ = ["Config", "ConfigError", "load", "read_secret"]
