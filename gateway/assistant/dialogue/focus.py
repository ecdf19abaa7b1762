"""Fills what a clause leaves out from what the conversation was about."""

import re
from dataclasses import replace

import msgspec

from gateway.assistant.exchange import Request
from gateway.assistant.understanding.clauses import Clause
from gateway.assistant.understanding.features import has_cue
from gateway.assistant.understanding.periods import Period
from gateway.assistant.understanding.script import any_of, plain
from gateway.assistant.understanding.slots import ELLIPSIS, Slots

ABOUT_ONE_POINT = frozenset({"reading", "reading_at", "trend", "forecast", "position"})
ABOUT_THE_SITE = ABOUT_ONE_POINT | {"risk", "health", "alerts", "similar_cases", "weather"}
_CAN_CONTINUE = ABOUT_THE_SITE | {"recall", "control"}
_TAKES_A_PERIOD = frozenset({"reading_at", "trend", "alerts", "weather"})
_INTENT_OF_QUANTITY = {
    "rain": "weather",
    "temperature": "weather",
    "altitude": "position",
    "voltage": "health",
}
_ABOUT_AN_ALERT = ("alerts", "similar_cases", "control")
_THAT_ALERT = any_of("[那这该][一]?(?:[条次回]|个[告预报]?警)|(?:that|this|the) (?:alert|alarm|warning)")
_NEW_SUBJECTS = (
    "danger",
    "work",
    "alarm",
    "move",
    "speed",
    "collapse",
    "sky",
    "geo",
    "alive",
    "keep",
    "drop",
    "act",
    "who",
)
_TERSE = 16
_UNLIKELY = 0.5
_ALERT_ID = re.compile(r"(?<![\w.-])[\w.]+-\d{4,}(?![\d-])", re.ASCII)
_READS = any_of("读数|数值|多少|reading|value")
_PRONOUN = any_of("它|its?|it's|there")
_THE_OTHER_ONE = any_of("另外?一|other (?:one|slope|point)")
_A_MOMENT = 300


class Focus(msgspec.Struct, omit_defaults=True):
    intent: str | None = None
    question: str = ""
    """The words that last asked it."""
    points: tuple[str, ...] = ()
    several: tuple[str, ...] = ()
    """The last few points that were named, in order."""
    unknown_place: str | None = None
    quantity: str | None = None
    statistic: str | None = None
    period: Period | None = None
    """Of the last request."""
    anchor: Period | None = None
    """The last one named, however many turns ago."""
    pending: bool = False
    """The assistant asked for the point or the date."""
    alert: str | None = None
    told: list[str] = []
    """The memories that were last taken in or given."""
    for_now: dict[str, str] = {}
    """Facts about the user that hold for this conversation only."""
    language: str | None = None

    def follow(self, request: Request) -> None:
        """Small talk does not change the subject."""
        if request.intent == "other":
            return
        slots = request.slots
        self.intent, self.question, self.pending = request.intent, request.text, False
        self.quantity, self.statistic, self.period = slots.quantity, slots.statistic, slots.period
        if slots.period and request.intent in _TAKES_A_PERIOD:
            self.anchor = slots.period
        if len(slots.points) > 1:
            self.several = slots.points
        elif slots.points and slots.points[0] not in self.several:
            self.several = (*self.several[-2:], *slots.points)
        if slots.points or slots.unknown_place or (slots.every_point and request.intent in ABOUT_THE_SITE):
            self.points, self.unknown_place = slots.points, slots.unknown_place


def resolve(
    clause: Clause, slots: Slots, focus: Focus, now: float, *, joined: bool, strange: bool
) -> Request:
    """`joined`: it is a sentence's second half. `strange`: it may name a place in unknown words."""
    slots = _with_points_referred_to(clause, slots, focus)
    continues = (slots.fragment and _continues(slots, focus)) or _fills_the_gap(clause, slots, focus)
    intent = _continued_intent(clause, slots, focus) if continues else _own_intent(clause, slots, focus)
    same = intent == focus.intent or {intent, focus.intent} == {"reading", "reading_at"}
    if continues and same:
        statistic = slots.statistic or (None if slots.now else focus.statistic)
        slots = replace(slots, quantity=slots.quantity or focus.quantity, statistic=statistic)
    if alert := _alert_meant(clause.text, intent, slots, focus):
        return Request(intent, clause.text, slots, alert)
    slots = _with_period(slots, intent, focus, carry=continues or (same and slots.points_back))
    intent = _by_period(intent, slots, now)
    leans = (continues and intent in ABOUT_ONE_POINT | {focus.intent}) or slots.points_back
    leans |= joined and intent in ABOUT_THE_SITE - {"alerts", "weather"}
    usual = intent in ABOUT_ONE_POINT or (intent in ("risk", "similar_cases") and len(clause.masked) < _TERSE)
    elsewhere = strange and not (continues or _PRONOUN.search(clause.masked))
    if not (slots.names_a_place or elsewhere) and ((leans and intent in _CAN_CONTINUE) or usual):
        slots = replace(slots, points=focus.points, unknown_place=focus.unknown_place)
    return Request(
        intent, focus.question if continues and intent in ("recall", "control") else clause.text, slots
    )


def _with_points_referred_to(clause: Clause, slots: Slots, focus: Focus) -> Slots:
    """ "The first one" and "the other two" are counted from the points last named."""
    if slots.ordinal is not None and len(focus.several) > 1 and not slots.points:
        return replace(slots, points=(focus.several[slots.ordinal],), every_point=False)
    if slots.others and focus.points:
        of_two = _THE_OTHER_ONE.search(clause.masked) and len(focus.several) > len(focus.points)
        others = focus.several if of_two else slots.others
        return replace(slots, points=tuple(point for point in others if point not in focus.points))
    return slots


def _alert_meant(text: str, intent: str, slots: Slots, focus: Focus) -> str | None:
    if intent not in _ABOUT_AN_ALERT:
        return None
    if named := _ALERT_ID.search(text):
        return named[0]
    # A bare "it" is the alert only while alerts are the subject; else it is the slope.
    bare = slots.points_back and not slots.fragment and focus.intent in (*_ABOUT_AN_ALERT, "risk")
    meant = (bare or _THAT_ALERT.search(plain(text))) and not (
        slots.period or slots.points or slots.every_point
    )
    return focus.alert if meant else None


def _fills_the_gap(clause: Clause, slots: Slots, focus: Focus) -> bool:
    """Any sentence that gives what was asked for, and brings no subject of its own."""
    gives = slots.names_a_place or slots.periods
    return bool(focus.pending and gives) and not any(has_cue(name, clause.masked) for name in _NEW_SUBJECTS)


def _continues(slots: Slots, focus: Focus) -> bool:
    if focus.intent in ("recall", "control"):
        return not (slots.quantity or slots.periods or slots.now or slots.statistic)
    return focus.intent in _CAN_CONTINUE


def _continued_intent(clause: Clause, slots: Slots, focus: Focus) -> str:
    intent = focus.intent or "reading"
    if "比" in clause.masked and slots.periods:
        return "trend"
    if slots.quantity in _INTENT_OF_QUANTITY:
        return _INTENT_OF_QUANTITY[slots.quantity]
    # "How much?" after a question on rain is still about rain, but after one on the weather it is not.
    of_rain = intent == "weather" and focus.quantity and "多少" in clause.masked
    reads = _READS.search(clause.masked) and not of_rain
    if (slots.quantity or reads) and intent != "reading_at":
        return "reading"
    if slots.now and (intent == "reading_at" or not slots.points_back):
        return "reading"
    return "reading_at" if slots.periods and intent in ("risk", "forecast", "similar_cases") else intent


def _own_intent(clause: Clause, slots: Slots, focus: Focus) -> str:
    of_a_place = slots.points or slots.unknown_place or (slots.points_back and focus.points)
    if slots.fragment and clause.intent not in ABOUT_THE_SITE and of_a_place:
        return _INTENT_OF_QUANTITY.get(slots.quantity or "", "reading")
    bare = clause.follows_up or clause.confidence < _UNLIKELY or clause.intent == "other"
    if focus.intent == "recall" and bare and ELLIPSIS.search(clause.masked):
        return "recall"  # As in "and the tripod?".
    return clause.intent


def _with_period(slots: Slots, intent: str, focus: Focus, *, carry: bool) -> Slots:
    if slots.periods or slots.unclear_date or slots.now:
        return slots
    if carry and focus.period and (intent in _TAKES_A_PERIOD or focus.intent == "reading_at"):
        # "And the south one?" keeps the date; "how far is it?" does not.
        keeps = slots.fragment or slots.points or intent != "reading"
        return replace(slots, periods=(focus.period,)) if keeps else slots
    if intent == "reading_at" and focus.period and (slots.points or slots.statistic):
        return replace(slots, periods=(focus.period,))
    return slots


def _by_period(intent: str, slots: Slots, now: float) -> str:
    """The period settles whether a reading is the present one."""
    past = slots.period is not None and slots.period.start < now - _A_MOMENT
    if intent == "reading" and not slots.now and (slots.unclear_date or _is_over(slots, now)):
        return "reading_at"
    if intent == "reading_at" and slots.now and not past and not slots.statistic:
        return "reading"
    return intent


def _is_over(slots: Slots, now: float) -> bool:
    """Today is not over, so "north today" is still the present reading."""
    period = slots.period
    return period is not None and not (period.start < now < period.end <= period.start + 86400 + 3600)
