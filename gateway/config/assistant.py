"""`[assistant]`: conversations."""

from typing import Annotated

from gateway.config import kinds
from gateway.config.schema import Key, Section


class Assistant(Section, frozen=True, kw_only=True):
    short_term: Annotated[
        str,
        Key(
            "What a conversation holds in mind: its `window` and a `summary` of the rest, the `window` alone,"
            " or a `buffer` of every round.",
            kinds.one_of("summary", "window", "buffer"),
        ),
    ] = "summary"
    window: Annotated[int, Key("How many rounds are held word for word.", kinds.integer(1, 100, 5))] = 5
    prompt_tokens: Annotated[
        int,
        Key(
            "The most that one prompt to the cloud may hold, by a cautious count.",
            kinds.integer(1500, 200_000, 4000),
        ),
    ] = 4000
    thread_expires: Annotated[
        float,
        Key(
            'After this long a pause, "it" and "that day" no longer refer to what came before.',
            kinds.duration("1min", "30d", "12h"),
            '"12h"',
        ),
    ] = 12 * 3600.0
