"""The slopegate gateway. This package is internal: its names may change in any release."""

__version__ = "1.0.0"
