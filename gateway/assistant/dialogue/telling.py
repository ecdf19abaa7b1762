"""Tells statements from requests by their form, where their topic can mislead the classifier."""

import re
from collections.abc import Callable

from gateway.assistant.remembering.amending import amended
from gateway.assistant.remembering.profile import asked_keys
from gateway.assistant.remembering.statements import (
    SWITCHES,
    Statement,
    is_correction,
    read_attribute,
    read_statement,
)
from gateway.assistant.understanding.classifier import ASIDE
from gateway.assistant.understanding.clauses import Clause
from gateway.assistant.understanding.features import POINT, has_cue
from gateway.assistant.understanding.script import any_of, plain

_DICTATION = re.compile(
    r"(?:请|麻烦|帮我|给我)*(?:记[住下着]|记录?一[下笔]|备[注忘])[ ,:]+."
    r"|(?:please |pls )?(?:(?:remember|note|make a note)(?: that |: ?)|note the )."
    r"|(?:quick|side) note[ ,:]+."
)
_QUESTION_MARK = re.compile(r"[?吗]$")
_OPEN_QUESTION = re.compile(
    r"^(?:what|who|where|when|which|how)\b|(?:什么|啥|谁|哪[儿里个了]?|多少|来着)[啊呀呢]?\??$"
)
_WAS_WRONG = any_of("(?:is|was) wrong, it|has changed, it|[换改变]人?了,(?:现在|新的)?是")
_LETS_IT_GO = any_of("^(?:再说|算了|没事|不用了|谢|never ?mind|nvm|nothing|thanks|all good|no worries)")
_FROM_NOW_ON = any_of("以后|今后|from now on|always")
_SUBSTANCE = ("people", "stores", "ground", "device", "mine", "changed")
_PLAUSIBLE = 0.02
# How sure it must be to keep what nobody asked to have kept: with a sign of substance, and without.
_SURE_WITH_SIGN, _SURE_WITHOUT = 0.4, 0.8


def corrects(text: str, told: str) -> bool:
    """Whether it puts right what the user has just told."""
    statement = read_statement(text, lambda _: False)
    rest = plain(statement.whole)
    if (
        not rest
        or _LETS_IT_GO.search(rest)
        or any(has_cue(name, rest) for name in ("ask", "drop", "request", "value"))
    ):
        return False
    if statement.changes and amended(told, statement.rest):
        return True
    attribute = read_attribute(text)
    return statement.corrects or is_correction(text) or bool(attribute and not attribute.subject)


def by_its_form(clause: Clause, is_strange: Callable[[str], bool]) -> Clause:
    statement = read_statement(clause.text, is_strange)
    if _plainly_tells(clause, statement):
        return clause._replace(scores=clause.scores | {"remember": 1.0})
    asks = has_cue("ask", clause.masked) or (has_cue("request", clause.masked) and not statement.profile)
    if clause.intent in ("other", "remember") and asks and asked_keys(clause.masked):
        return clause._replace(scores=clause.scores | {"recall": 1.0})
    if clause.intent == "remember" and _OPEN_QUESTION.search(clause.masked) and not statement.profile:
        return clause._replace(scores=clause.scores | {"remember": 0.0, "recall": clause.confidence})
    if clause.intent == "remember" and not _worth_keeping(clause, statement):
        chatter = clause.scores["other"] + clause.scores[ASIDE]
        return clause._replace(scores=clause.scores | {"remember": 0.0, "other": chatter})
    return clause


def _plainly_tells(clause: Clause, statement: Statement) -> bool:
    asks = bool(_QUESTION_MARK.search(clause.masked))
    if _DICTATION.match(clause.masked) and not asks:
        return True
    if statement.temporary and statement.profile and not asks:
        return True
    told = plain(statement.whole)
    if has_cue("ask", told) or has_cue("drop", told):
        return False
    has_form = bool(statement.profile or read_attribute(statement.rest))
    if statement.explicit:  # "Can you remember that I am Pilar?" asks for nothing but that.
        return has_form or (bool(statement.rest) and not asks and clause.intent not in ("forget", "recall"))
    if asks:
        return False
    if statement.temporary:
        return clause.intent == "forget" and len(statement.rest) > 6
    if has_form and _WAS_WRONG.search(told) and not has_cue("limit", told):
        return True
    if "name" in statement.profile and "role" in statement.profile and not statement.rest:
        return True
    if "unit" in statement.profile and _FROM_NOW_ON.search(told):
        return True
    plausible = clause.scores["remember"] > _PLAUSIBLE and not has_cue("request", told)
    moved = has_form and SWITCHES.search(told) and not has_cue("limit", told) and not has_cue("order", told)
    return plausible and bool(
        (statement.profile and not statement.rest) or (moved and clause.intent != "control")
    )


def _worth_keeping(clause: Clause, statement: Statement) -> bool:
    if statement.explicit or statement.temporary or has_cue("keep", clause.masked):
        return True
    sign = (
        statement.profile
        or POINT in clause.masked
        or any(has_cue(name, clause.masked) for name in _SUBSTANCE)
    )
    sure = clause.confidence >= (_SURE_WITH_SIGN if sign else _SURE_WITHOUT)
    return sure and not _QUESTION_MARK.search(clause.masked)
