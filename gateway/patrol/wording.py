"""Puts an alert's reasons and message into the site's language."""

import msgspec

from gateway.config import Config
from gateway.events import Alert
from gateway.text import Phrase, Voice


def reworded(alert: Alert, config: Config, voice: Voice | None = None) -> Alert:
    """Wording never stops an alert: a sentence that cannot be said goes out as its key and numbers."""
    voice = voice or config.voice
    reasons = tuple(_said(cause, voice) for cause in alert.causes) or alert.reasons
    place = config.point_label(alert.point, voice.language) if alert.point else voice.say("core.gateway")
    what = "alert.what.fault" if alert.kind == "fault" else "alert.what.warning"
    closed_itself = alert.change == "closed" and alert.by is None
    message = voice.say(
        f"alert.change.{'cleared' if closed_itself else alert.change}",
        place=place,
        what=voice.say(what, level=alert.level, kind=alert.kind),
        reasons=voice.say("alert.between_reasons").join(reasons),
        by=alert.by,
    )
    labels = (voice.say(f"alert.label.{label}") for label in ("drill", "simulated") if getattr(alert, label))
    return msgspec.structs.replace(alert, reasons=reasons, message="".join((*labels, message)))


def _said(cause: Phrase, voice: Voice) -> str:
    try:
        return voice.render(cause)
    except (LookupError, OSError, TypeError, ValueError):
        return f"{cause.key} {cause.values}"
