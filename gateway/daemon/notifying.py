"""Hands alerts to the notifiers."""

from gateway.daemon.part import Part


class Notifying(Part):
    pass
