"""Drives sirens, lamps and the ranger's buzzer from the open alerts."""

from gateway.daemon.part import Part


class Outputs(Part):
    pass
