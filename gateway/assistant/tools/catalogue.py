"""Runs the tool for an intent, once the request has all that the tool needs."""

from collections.abc import Callable

from gateway.assistant.exchange import Reply, Request, joined, unanswered
from gateway.assistant.tools import alerts, control, health, knowledge, movement, readings
from gateway.assistant.tools.site import SiteView
from gateway.memory.facade import Memory

_OF_THE_SITE: dict[str, Callable[[SiteView, Request], Reply]] = {
    "reading": readings.reading,
    "reading_at": readings.reading_at,
    "position": readings.position,
    "weather": readings.weather,
    "trend": movement.trend,
    "forecast": movement.forecast,
    "risk": movement.risk,
    "health": health.health,
    "alerts": alerts.alerts,
    "control": control.control,
}
_NEED_NO_POINT = ("health", "alerts", "control", "similar_cases")


def run_tool(site: SiteView, memory: Memory, request: Request) -> Reply:
    slots = request.slots
    if request.intent == "knowledge":
        return knowledge.knowledge(site, request, memory)
    replies = []
    if slots.unknown_place:
        replies.append(
            unanswered(site.say("no_such_point", name=slots.unknown_place, known=site.known_points()))
        )
        if not slots.points:
            return replies[0]
    if not site.config.points and request.intent not in _NEED_NO_POINT:
        return unanswered(site.say("no_points"))
    if slots.unclear_date:
        return Reply([site.say("ask.unclear_date", text=slots.unclear_date)])
    if request.intent == "reading_at" and not slots.periods:
        return Reply([site.say("ask.date")])
    if request.intent == "similar_cases":
        return joined([*replies, alerts.similar_cases(site, request, memory)])
    return joined([*replies, _OF_THE_SITE[request.intent](site, request)])
