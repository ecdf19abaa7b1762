"""Runs the commands that arrive over MQTT."""

from gateway.daemon.part import Part


class RemoteCommands(Part):
    pass
