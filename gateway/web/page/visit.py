"""The site as one request sees it."""

from flask import request

from gateway.config import Config
from gateway.text import LANGUAGES, Voice
from gateway.web.following import FollowedConfig


class Site:
    def __init__(self, followed: FollowedConfig) -> None:
        self._followed = followed

    @property
    def config(self) -> Config:
        return self._followed.current()

    @property
    def voice(self) -> Voice:
        site, asked = self.config.site, request.args.get("lang", "")
        return Voice(asked if asked in LANGUAGES else site.language, site.timezone)
