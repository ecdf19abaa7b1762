"""Errors that are the user's to fix. They are shown as one sentence, never as a traceback."""

from gateway.text import Phrase, Voice


class UserError(Exception):
    """A failure with a cause that people can act on, named by its catalogue key."""

    exit_status = 1

    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(key)
        self.phrase = Phrase(key, values)

    def explain(self, voice: Voice) -> str:
        return voice.render(self.phrase)

    def __str__(self) -> str:
        return self.explain(Voice())


class UsageError(UserError):
    """Bad usage or configuration."""

    exit_status = 2
