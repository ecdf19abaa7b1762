"""Decides what a sentence asks for, and whether it asks for two things."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gateway.assistant.understanding.classifier import ASIDE, FOLLOW_UP, INTENTS, Classifier
from gateway.assistant.understanding.features import POINT, has_cue, tokens
from gateway.assistant.understanding.places import Gazetteer
from gateway.assistant.understanding.script import HAN, any_of, plain
from gateway.assistant.understanding.slots import replace_mentions

_JOINING_WORD = re.compile(
    r"[,;.]? ?(?:另外|顺便|顺带|还有就是|然后|同时|并且|以及|再就是|接着|完了"
    r"|(?<![不别现])再(?=[把帮告给看查说报记问])|[+&]"
    r"|(?<=[ ,])还有[ ,]|(?<= )(?:and also|and then|and|also|plus|then|btw|as well as)[ ,]) ?"
)
_PAUSE = re.compile(rf"(?:[;!?。、]|[,.](?!\d)| - )+ ?|(?<=[{HAN}]) (?=\S)| (?=[{HAN}])")
# Where one question can end and the next begin with nothing between them.
_SEAM = re.compile(
    rf"(?:(?<=[吗呢啊吧])|(?<=[了过雨警]没)|(?<=多少)|(?<=几米)|(?<=没有)|(?<=咋样)|(?<=怎么样))(?=[{HAN}]{{3}})"
    r"| (?=(?:what'?s?|how'?s?|when|where'?s?|is|are|any|has|can)\b)"
)
# How sure each half must be of its own intent: the weaker the joint, the surer.
_JOINTS = ((_JOINING_WORD, 0.35), (_PAUSE, 0.45), (re.compile("[和跟及]|还有"), 0.7), (_SEAM, 0.75))
_ONLY_ASKED = frozenset(INTENTS) - {"remember", "forget", "control"}
_NARRATES = any_of(
    r"了|的时候|^[别不]|^我|很|太|挺|好像|一直|又|在|it'?s|i'?m|we'?re|is|are|was|has|been|no|just"
    r"|all (?:night|day|week)|keeps?|looks?"
)
_SETS_ASIDE = any_of(
    "^(?:先?别|不用|不要)(?:给我|跟我)?[管扯说提看问]|不管|不用管|^(?:ignore|never mind|forget about|skip)"
)
# The two things that one question compares are not two questions.
_PAIR_OPENS = re.compile(r"\b(?:between|compare|both)\b(?!.* and )")
_PAIR_CLOSES = re.compile("区别|差别|不同|关系|一回事|哪个")
_FOLLOWS_UP = 0.5
_MOST_CUTS = 12
_WORTH_EMBEDDING = 0.4


class Clause(NamedTuple):
    text: str
    """The user's own words."""
    masked: str
    """As the classifier saw them."""
    scores: dict[str, float]

    @property
    def intent(self) -> str:
        return max(INTENTS, key=self.scores.__getitem__)

    @property
    def confidence(self) -> float:
        return self.scores[self.intent]

    @property
    def follows_up(self) -> bool:
        return self.scores[FOLLOW_UP] > _FOLLOWS_UP


class Splitter:
    def __init__(self, classifier: Classifier, places: Gazetteer) -> None:
        self._classifier = classifier
        self._places = places

    def split(self, text: str, *, as_one: bool = False) -> list[Clause]:
        """One clause, or two with different intents. It costs three embeddings at most."""
        masked = self.mask(text)
        whole = Clause(text, masked, self._classifier.score(masked))
        cuts = () if as_one or whole.follows_up else self._cuts(text)
        options = [(_strength(*halves) / needed, needed, halves) for halves, needed in cuts]
        promise, needed, halves = max(options, key=lambda option: option[0], default=(0.0, 0.0, ()))
        if promise >= _WORTH_EMBEDDING:
            first, second = (each._replace(scores=self._classifier.score(each.masked)) for each in halves)
            if _strength(first, second) >= needed and _stand_apart(whole, first, second):
                return [first, second]
        return [whole]

    def mask(self, text: str) -> str:
        text = plain(text)
        return self._classifier.respelled(replace_mentions(text, self._places.find(text), POINT))

    def _cuts(self, text: str) -> Iterator[tuple[tuple[Clause, ...], float]]:
        cuts: dict[tuple[str, str], float] = {}
        for joint, needed in _JOINTS:
            for match in joint.finditer(plain(text)):
                mark = "?" if "?" in match[0] else ""
                halves = text[: match.start()].strip(" ,") + mark, text[match.end() :].strip(" ,")
                if _could_part(*map(plain, halves), seamless=joint is _SEAM):
                    cuts.setdefault(halves, needed)
        for halves, needed in list(cuts.items())[:_MOST_CUTS]:
            masks = map(self.mask, halves)
            clauses = (Clause(h, m, self._classifier.quick(m)) for h, m in zip(halves, masks, strict=True))
            yield tuple(clauses), needed


def _could_part(first: str, second: str, *, seamless: bool) -> bool:
    if _PAIR_OPENS.search(first) or (_PAIR_CLOSES.search(second) and not has_cue("ask", first)):
        return False
    if seamless:
        return all(len(tokens(half)) >= 3 and has_cue("ask", half) for half in (first, second))
    return all(len(tokens(half)) > (not half.isascii()) for half in (first, second))


def _strength(first: Clause, second: Clause) -> float:
    """How well two halves stand as two requests."""
    if first.intent == second.intent or "other" in (first.intent, second.intent):
        return 0.0
    if any(half.scores[ASIDE] > half.confidence for half in (first, second)):
        return 0.0
    present = next((half for half in (first, second) if half.intent == "reading"), None)
    if present and "reading_at" in (first.intent, second.intent) and not has_cue("now", present.masked):
        return 0.0
    if POINT in (first.masked, second.masked) or _SETS_ASIDE.search(first.masked):
        return 0.0
    if first.intent in _ONLY_ASKED and _is_background(first, second):
        return 0.0
    if not (_can_lead(first, second) and _can_follow(first, second)):
        return 0.0
    return min(first.confidence, second.confidence)


def _is_background(first: Clause, second: Clause) -> bool:
    """ "It rained all night, is south all right?" says something of rain, but asks nothing about it."""
    asks = has_cue("ask", first.masked) or has_cue("request", first.masked)
    return not asks and bool(_NARRATES.search(first.masked)) and not has_cue("drop", second.masked)


def _tells(clause: Clause) -> bool:
    """A plain statement beside a request is its background, unless it introduces the speaker."""
    return has_cue("keep", clause.masked) or has_cue("introduce", clause.masked)


def _can_lead(first: Clause, second: Clause) -> bool:
    if first.intent != "remember":
        return True
    # All that follows "note that" belongs to the note, unless it plainly asks for something.
    asks = has_cue("ask", second.masked) or has_cue("request", second.masked)
    return _tells(first) and len(tokens(first.masked)) > 2 and asks


def _can_follow(first: Clause, second: Clause) -> bool:
    replaces = first.intent == "forget" and has_cue("changed", second.masked)
    return second.intent != "remember" or ((_tells(second) or replaces) and len(tokens(second.masked)) > 3)


def _stand_apart(whole: Clause, first: Clause, second: Clause) -> bool:
    """A condition belongs to the question that it qualifies."""
    return not (whole.intent == "knowledge" and has_cue("if", first.masked))
