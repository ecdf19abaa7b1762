"""Lets people watch the bytes on a port."""

from gateway.daemon.part import Part


class Taps(Part):
    pass
