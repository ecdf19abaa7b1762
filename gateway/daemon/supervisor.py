"""Starts the worker, watches its heartbeat and passes requests to it."""

from gateway.daemon.part import Part


class Supervisor(Part):
    pass
