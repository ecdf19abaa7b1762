"""`[memory]`: recall and forgetting."""

from gateway.config.schema import Section


class Memory(Section, frozen=True, kw_only=True):
    pass
