"""What counts as a question. It imports little, so that `ask` can refuse before it loads anything."""

import re

from gateway.errors import UsageError

MAX_CHARACTERS = 2000
MAX_NAME = 100

# Control characters, and what undecodable bytes turn into.
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\x7f\ud800-\udfff\ufffd]")


def check_question(text: object) -> str:
    if not isinstance(text, str) or _NOT_TEXT.search(text[:MAX_CHARACTERS]):
        raise UsageError("assistant.not_text")
    if len(text) > MAX_CHARACTERS:
        raise UsageError("assistant.too_long", limit=MAX_CHARACTERS)
    if not any(c.isprintable() and not c.isspace() for c in text):
        raise UsageError("assistant.empty")
    return text


def check_name(name: object) -> str:
    """Of a user, a session or an answer."""
    if not isinstance(name, str) or len(name) > MAX_NAME or not name.isprintable():
        raise UsageError("assistant.bad_name", limit=MAX_NAME)
    return name
