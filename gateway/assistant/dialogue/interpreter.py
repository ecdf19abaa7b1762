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
from gateway.assistant.understanding.periods import with_day_named
from gateway.assistant.understanding.places import SOME_PLACE, Gazetteer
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
            strange = self._may_name_a_place(clause)
            request = resolve(clause, slots, focus, now, joined=number > 0, strange=strange)
            focus.follow(request)
            likeliest = sorted(INTENTS, key=clause.scores.__getitem__, reverse=True)[:3]
            unsure = clause.confidence < _SURE and request.intent == clause.intent and not slots.fragment
            scores = {name: round(clause.scores[name], 3) for name in likeliest}
            yield Understood(request, scores, unsure, _lacks_its_point(request, clause, strange=strange))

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
        if focus.intent == "reading_at" and not (whole.names_a_place or whole.periods):
            as_day = self.slots.read(with_day_named(plain(text)), now, focus.anchor)
            whole = as_day if as_day.fragment else whole
        just_told = focus.intent == "remember" and focus.told
        if just_told and not (whole.now and whole.fragment) and telling.corrects(text, focus.question):
            scores = dict.fromkeys(LABELS, 0.0) | {"remember": 1.0}
            return [(Clause(text, self._splitter.mask(text), scores), replace(whole, fragment=False))]
        # "Don't keep it" after a statement is part of the telling, and no request to forget.
        for_now = read_statement(text, self.is_strange).temporary and not has_cue("ask", plain(text))
        clauses = self._splitter.split(text, as_one=whole.fragment or for_now)
        if len(clauses) == 2:
            if both := self._two_requests(clauses, whole, focus, now):
                return both
            clauses = self._splitter.split(text, as_one=True)
        clause = telling.by_its_form(clauses[0], self.is_strange)
        return [(clause, replace(whole, fragment=self._is_fragment(clause, whole)))]

    def _two_requests(
        self, clauses: list[Clause], whole: Slots, focus: Focus, now: float
    ) -> list[tuple[Clause, Slots]] | None:
        first, second = (telling.by_its_form(clause, self.is_strange) for clause in clauses)
        lead, tail = (self.slots.read(clause.text, now, focus.anchor) for clause in clauses)
        # "On that same day, ..." only sets the scene; "north now, ..." asks for something.
        only_scene = lead.fragment and not (lead.quantity or (lead.points and (lead.now or lead.periods)))
        if only_scene or first.intent == second.intent or "other" in (first.intent, second.intent):
            return None
        if first.intent == "control" and not lead.points:
            lead = replace(lead, points=whole.points)
        if (first.intent, second.intent) == ("forget", "remember"):
            second = second._replace(text=with_subject_of(first.text, second.text))
        return [(first, lead), (second, tail)]

    def _is_fragment(self, clause: Clause, slots: Slots) -> bool:
        """The slot reader knows the plain fragments by their words, and the classifier the loose ones."""
        if clause.intent == "remember" and read_statement(clause.text, self.is_strange).profile:
            return False  # 我在北坡 holds only a slot, and yet tells something.
        if slots.fragment or not clause.follows_up:
            return slots.fragment
        if slots.names_a_place or slots.ordinal is not None:
            return True
        return bool(slots.periods or slots.now) and not self._may_name_a_place(clause)

    def _may_name_a_place(self, clause: Clause) -> bool:
        return bool(SOME_PLACE.search(clause.masked)) or self._classifier.has_strange_name(clause.masked)


def _lacks_its_point(request: Request, clause: Clause, *, strange: bool) -> bool:
    if request.slots.names_a_place:
        return False
    if request.intent == "reading":
        return strange or request.slots.points_back
    name_and_verb = strange and has_han(clause.masked) and len(clause.masked) <= _NAME_AND_VERB
    return request.intent == "reading_at" or (name_and_verb and request.intent in ABOUT_ONE_POINT | {"risk"})
