"""`[memory]`: recall and forgetting."""

from typing import Annotated

from gateway.config import kinds
from gateway.config.schema import Key, Section

ALPHA_BOUNDS = (0.001, 0.5)

_WEIGHT = kinds.number(0, 10, 0.5)


class Weights(Section, frozen=True, kw_only=True):
    meaning: Annotated[float, Key("Closeness of the embeddings.", _WEIGHT)] = 0.25
    keywords: Annotated[float, Key("Words shared with the query.", _WEIGHT)] = 0.25
    neighbours: Annotated[float, Key("How well the turns around a turn match.", _WEIGHT)] = 1.0
    cues: Annotated[float, Key("A speaker or date that the query names.", _WEIGHT)] = 0.45
    recency: Annotated[float, Key("1 / (1 + alpha × hours of age).", _WEIGHT)] = 0.05
    kind: Annotated[float, Key("Facts and notes before talk, and talk before statistics.", _WEIGHT)] = 0.2


class Memory(Section, frozen=True, kw_only=True):
    keep_turns: Annotated[
        float,
        Key(
            "How long conversation and site activity are kept whole before they become weekly summaries.",
            kinds.duration("1d", "10y", "7d"),
            '"7d"',
        ),
    ] = 7 * 86400.0
    keep_summaries: Annotated[
        float,
        Key(
            "How long weekly summaries are kept before they become monthly digests.",
            kinds.duration("7d", "10y", "90d"),
            '"90d"',
        ),
    ] = 90 * 86400.0
    max_items: Annotated[
        int,
        Key(
            "Beyond this many memories, the daily run evicts those of least worth.",
            kinds.integer(100, 1_000_000, 100_000),
        ),
    ] = 100_000
    alpha: Annotated[
        float,
        Key(
            "How fast recency fades, per hour. Feedback moves it by up to ten times either way.",
            kinds.number(*ALPHA_BOUNDS, 0.05),
        ),
    ] = 0.05
    weights: Annotated[Weights, Key("What each part adds to a memory's score.")] = Weights()
