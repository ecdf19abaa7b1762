"""Runs the trend patrol, and rebuilds its state from the archive."""

from gateway.daemon.part import Part


class TrendPatrol(Part):
    pass
