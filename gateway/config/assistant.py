"""`[assistant]`: conversations."""

from gateway.config.schema import Section


class Assistant(Section, frozen=True, kw_only=True):
    pass
