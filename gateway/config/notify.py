"""`[notifiers.NAME]` and `[escalation]`: who is told of an alert."""

from gateway.config.schema import Section


class Notifier(Section, frozen=True, kw_only=True):
    pass


class Escalation(Section, frozen=True, kw_only=True):
    pass
