"""Opens the way to one notifier. Its protocol's libraries are imported only here, when first needed."""

from collections.abc import Iterable
from typing import Protocol

from gateway.config.notify import Notifier
from gateway.uplink.notify.notices import Notice, one_line

_QUOTED_CHARACTERS = 200


class Channel(Protocol):
    def send(self, notice: Notice, now: float) -> None:
        """Return once the service has taken it, or raise DeliveryError by the deadline."""


def open_channel(notifier: Notifier) -> Channel:
    """Read its secrets, or raise UserError. Nothing is sent."""
    if notifier.service == "smtp":
        from gateway.uplink.notify.mail import Mailbox

        return Mailbox(notifier)
    from gateway.uplink.notify.hooks import Hook

    return Hook(notifier)


def quote_reply(text: str, secrets: Iterable[str]) -> str:
    """A server's own words, fit for a log: short, and without the secrets that it may echo."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "***")
    return one_line(text)[:_QUOTED_CHARACTERS]
