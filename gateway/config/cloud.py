"""`[cloud]`: the language model that complex questions go to."""

from gateway.config.schema import Section


class Cloud(Section, frozen=True, kw_only=True):
    pass
