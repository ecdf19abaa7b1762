"""From a sentence and the conversation so far to one or two requests."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gateway.assistant.dialogue.focus import Focus, resolve
from gateway.assistant.exchange import Request
from gateway.assistant.remembering.profile import asked_keys
from gateway.assistant.remembering.statements import (
    is_correction,
    is_temporary,
    read_attribute,
    read_statement,
    with_subject_of,
)
from gateway.assistant.understanding.classifier import ASIDE, INTENTS, Classifier, Embed
from gateway.assistant.understanding.clauses import Clause, Splitter
from gateway.assistant.understanding.features import has_cue
from gateway.assistant.understanding.places import Gazetteer
from gateway.assistant.understanding.script import plain
from gateway.assistant.understanding.slots import SlotReader, Slots
from gateway.config import Config

_SURE = 0.3
_SURE_TO_KEEP = 0.4
_PLAUSIBLE = 0.02
_DICTATION = re.compile(
    r"(?:请|麻烦|帮我|给我)*(?:记[住下着]|记录?一[下笔]|备[注忘])[ ,:]+.|(?:please )?(?:remember|note"
    r"|make a note)(?: that |: ?)."
)
_QUESTION_MARK = re.compile(r"[?吗]$")


class Understood(NamedTuple):
    request: Request
    scores: dict[str, float]
    """The classifier's, likeliest first, before the conversation had its say."""
    unsure: bool
    lost_reference: bool
    """It is about one point, and neither it nor the conversation says which."""


class Interpreter:
    def __init__(self, config: Config, embed: Embed | None) -> None:
        self.places = Gazetteer({point_id: point.names for point_id, point in config.points.items()})
        self.slots = SlotReader(self.places, config.site.timezone)
        self._classifier = Classifier(embed)
        self._splitter = Splitter(self._classifier, self.places)

    def read(self, text: str, focus: Focus, now: float) -> Iterator[Understood]:
        """The focus follows each request, so that the second clause can lean on the first."""
        whole = self.slots.read(text, now, focus.anchor)
        if focus.intent == "remember" and focus.told and self._corrects(text, whole):
            clauses = [
                Clause(text, self._splitter.mask(text), dict.fromkeys(INTENTS, 0.0) | {"remember": 1.0})
            ]
            whole = replace(whole, fragment=False)
        else:
            clauses = self._splitter.split(text, as_one=whole.fragment)
        if len(clauses) == 2:
            lead = self.slots.read(clauses[0].text, now, focus.anchor)
            if lead.fragment and not (lead.quantity or (lead.points and (lead.now or lead.periods))):
                clauses = self._splitter.split(text, as_one=True)
        for number, clause in enumerate(clauses):
            slots = whole if len(clauses) == 1 else self.slots.read(clause.text, now, focus.anchor)
            if len(clauses) == 2 and not number and not slots.points and clause.intent == "control":
                slots = replace(slots, points=whole.points)
            if number and focus.intent == "forget" and clause.intent == "remember":
                clause = clause._replace(text=with_subject_of(clauses[0].text, clause.text))
            strange = self._classifier.has_strange_name(clause.masked)
            clause = self._with_plain_meaning(clause)
            request = resolve(clause, slots, focus, now, joined=number > 0, strange=strange)
            focus.follow(request)
            filled = request.slots
            vague = not (filled.points or filled.unknown_place or filled.every_point)
            yield Understood(
                request,
                {
                    name: round(clause.scores[name], 3)
                    for name in sorted(INTENTS, key=clause.scores.__getitem__)[:-4:-1]
                },
                clause.confidence < _SURE and not slots.fragment and not slots.points,
                vague
                and (
                    request.intent == "reading_at"
                    or (request.intent == "reading" and (strange or slots.points_back))
                ),
            )

    def is_strange(self, word: str) -> bool:
        return self._classifier.has_strange_name(plain(word))

    def is_remark(self, text: str) -> bool:
        """Neither a request nor something that was taken in as a fact or a note."""
        scores = self._classifier.score(self._splitter.mask(text))
        return max(INTENTS, key=scores.__getitem__) not in ("remember", "recall", "forget", "control")

    def _corrects(self, text: str, slots: Slots) -> bool:
        """Whether it puts right what the user has just told."""
        lowered = plain(text)
        if has_cue("ask", lowered) or has_cue("drop", lowered) or has_cue("request", lowered) or slots.now:
            return False
        attribute = read_attribute(text)
        return (
            is_correction(text)
            or lowered.startswith(("不是", "not "))
            or bool(attribute and not attribute.subject)
        )

    def _with_plain_meaning(self, clause: Clause) -> Clause:
        """A few forms mean one thing whatever their topic, and the topic can mislead the classifier."""
        asks = has_cue("ask", clause.masked)
        intent = None
        if _DICTATION.match(clause.masked) and not _QUESTION_MARK.search(clause.masked):
            intent = "remember"
        elif clause.intent in ("other", "remember") and asks and asked_keys(clause.masked):
            intent = "recall"
        elif (
            not asks and clause.intent != "remember" and not has_cue("request", clause.masked.lstrip("帮我"))
        ):
            statement = read_statement(clause.text, self.is_strange)
            introduces = statement.profile and not statement.rest and clause.scores["remember"] > _PLAUSIBLE
            if introduces or (
                statement.rest and statement.explicit and clause.intent not in ("forget", "recall")
            ):
                intent = "remember"
        if clause.intent == "forget" and is_temporary(clause.text) and not asks:
            statement = read_statement(clause.text, self.is_strange)
            intent = "remember" if statement.profile or len(statement.rest) > 6 else intent
        if intent:
            return clause._replace(scores=clause.scores | {intent: 1.0})
        if clause.intent == "remember" and not has_cue("keep", clause.masked) and not self._tells(clause):
            return clause._replace(
                scores=clause.scores
                | {"remember": 0.0, "other": clause.scores["other"] + clause.scores[ASIDE]}
            )
        return clause

    def _tells(self, clause: Clause) -> bool:
        """Nobody asked for this to be kept, so it must be a statement beyond fair doubt."""
        return clause.confidence >= _SURE_TO_KEEP and not _QUESTION_MARK.search(clause.masked)
