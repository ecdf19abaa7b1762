"""Retention, scheduled backups and the daily head of the audit log."""

from gateway.daemon.part import Part


class Upkeep(Part):
    pass
