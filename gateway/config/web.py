"""`[web]`: the site page."""

from gateway.config.schema import Section


class Web(Section, frozen=True, kw_only=True):
    pass
