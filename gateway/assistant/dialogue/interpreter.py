"""From a sentence and the conversation so far to one or two requests."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from gateway.assistant.dialogue import telling
from gateway.assistant.dialogue.focus import ABOUT_ONE_POINT, Focus, resolve
from gateway.assistant.exchange import Request
from gateway.assistant.remembering.statements import read_statement, with_subject_of
from gateway.assistant.understanding.classifier import INTENTS, LABELS, Classifier, Embed, spoken
from gateway.assistant.understanding.clauses import Clause, Splitter
from gateway.assistant.understanding.features import has_cue
from gateway.assistant.understanding.places import Gazetteer
from gateway.assistant.understanding.script import has_han, plain
from gateway.assistant.understanding.slots import SlotReader, Slots
from gateway.config import Config

_SURE = 0.3
_NAME_AND_VERB = 7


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
        for number, (clause, slots) in enumerate(self._clauses(text, focus, now)):
            strange = self._classifier.has_strange_name(clause.masked)
            request = resolve(clause, slots, focus, now, joined=number > 0, strange=strange)
            focus.follow(request)
            likeliest = sorted(INTENTS, key=clause.scores.__getitem__, reverse=True)[:3]
            vague = not (request.slots.points or request.slots.unknown_place or slots.every_point)
            about_one = request.intent == "reading_at" or (
                request.intent == "reading" and (strange or slots.points_back)
            )
            about_one |= (
                strange
                and has_han(clause.masked)
                and len(clause.masked) <= _NAME_AND_VERB
                and request.intent in ABOUT_ONE_POINT | {"risk"}
            )
            unsure = clause.confidence < _SURE and request.intent == clause.intent and not slots.fragment
            yield Understood(
                request,
                {name: round(clause.scores[name], 3) for name in likeliest},
                unsure,
                vague and about_one,
            )

    def is_strange(self, word: str) -> bool:
        return self._classifier.has_strange_name(plain(word))

    def is_remark(self, text: str) -> bool:
        """Neither a request nor something that was taken in as a fact or a note."""
        [clause] = self._splitter.split(text, as_one=True)
        return telling.by_its_form(clause, self.is_strange).intent not in (
            "remember",
            "recall",
            "forget",
            "control",
        )

    def as_embedded(self, text: str) -> str:
        return spoken(self._splitter.mask(text))

    def _clauses(self, text: str, focus: Focus, now: float) -> list[tuple[Clause, Slots]]:
        whole = self.slots.read(text, now, focus.anchor)
        if (
            focus.intent == "remember"
            and focus.told
            and not (whole.now and whole.fragment)
            and telling.corrects(text)
        ):
            scores = dict.fromkeys(LABELS, 0.0) | {"remember": 1.0}
            return [(Clause(text, self._splitter.mask(text), scores), replace(whole, fragment=False))]
        # "Don't keep it" after a statement is part of the telling, and no request to forget.
        for_now = read_statement(text, self.is_strange).temporary and not has_cue("ask", plain(text))
        clauses = self._splitter.split(text, as_one=whole.fragment or for_now)
        if len(clauses) == 2:
            first, second = (telling.by_its_form(clause, self.is_strange) for clause in clauses)
            lead, tail = (self.slots.read(clause.text, now, focus.anchor) for clause in clauses)
            # "On that same day, ..." only sets the scene; "north now, ..." asks for something.
            only_scene = lead.fragment and not (lead.quantity or (lead.points and (lead.now or lead.periods)))
            if first.intent == "control" and not lead.points:
                lead = replace(lead, points=whole.points)
            if (first.intent, second.intent) == ("forget", "remember"):
                second = second._replace(text=with_subject_of(first.text, second.text))
            if (
                not only_scene
                and first.intent != second.intent
                and "other" not in (first.intent, second.intent)
            ):
                return [(first, lead), (second, tail)]
            clauses = self._splitter.split(text, as_one=True)
        return [(telling.by_its_form(clauses[0], self.is_strange), whole)]
