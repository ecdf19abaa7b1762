"""Announces the site to Home Assistant."""

from gateway.daemon.part import Part


class Discovery(Part):
    pass
