"""Keeps what a user tells, in the place of whatever it corrects."""

import re

from gateway.assistant.exchange import Reply, Request
from gateway.assistant.remembering.shelf import Shelf
from gateway.assistant.remembering.statements import SWITCHES, Attribute, Statement, read_attribute
from gateway.assistant.remembering.topics import Topic
from gateway.assistant.tools.site import SiteView
from gateway.assistant.understanding.script import any_of, has_han, plain
from gateway.memory import salience
from gateway.memory.facts import SITE
from gateway.memory.items import Item

A_MEASUREMENT = any_of(r"\d ?(?:m|mm|cm|met(?:re|er)s?|米|毫米|厘米|公分)|(?<![\d.])\d\.\d+(?![\d.])")
_SWAP = re.compile(
    r"不是(?P<a>[^, ]+?)[, ]*而?是(?P<b>.+)|是(?P<d>[^, ]+?)[, ]*不是(?P<c>.+)"
    r"|(?:it'?s |it was )?(?:not (?P<e>.+?)(?:,? (?:but|it'?s)|,) (?P<f>.+)|(?P<h>.+?),? not (?P<g>.+))",
    re.IGNORECASE,
)
_LEFT = any_of("走了|离职|不干了|接替|gone|left|replac\\w+|t(?:ook|akes) over")
_SAME_SUBJECT = 0.65


def keep_profile(shelf: Shelf, statement: Statement, points: tuple[str, ...]) -> list[str]:
    """Returns the ids of the facts."""
    ids = []
    for key, (value, words) in statement.profile.items():
        if statement.temporary:
            shelf.focus.for_now[key] = value
            continue
        shelf.focus.for_now.pop(key, None)
        point = next((each for each in points if each in shelf.topic(words).places), None)
        ids.append(shelf.memory.facts.set(shelf.owner, key, value, words, by=shelf.user, point=point).id)
    return ids


def remember(site: SiteView, shelf: Shelf, request: Request, statement: Statement) -> Reply:
    statement = _as_corrected_name(shelf, statement)
    ids = keep_profile(shelf, statement, request.slots.points)
    kept = [words for _, words in statement.profile.values()]
    hazard = False
    if shelf.topic(statement.rest).words or (statement.corrects and statement.rest and not kept):
        item = _keep_rest(shelf, statement, request)
        ids.append(item.id)
        kept.append(item.text)
        hazard = salience.is_hazard(item.text)
    if not kept:
        return Reply([site.say("remember.what")])
    lines = [site.say("remember.for_now" if statement.temporary else "remember.kept", text=site.listed(kept))]
    if A_MEASUREMENT.search(plain(statement.rest)):
        lines.append(site.say("remember.not_a_reading"))
    if hazard:
        lines.append(site.say("remember.hazard", point=next(iter(request.slots.points), "POINT")))
    shelf.focus.told = ids
    return Reply(lines, ["memory"], off_record=statement.temporary)


def _as_corrected_name(shelf: Shelf, statement: Statement) -> Statement:
    """ "No, it's Jon", just after a fact about themselves, gives that fact a new value."""
    last = shelf.last_told()
    bare = read_attribute(statement.rest)
    if not (statement.corrects and last and bare and not bare.subject) or statement.profile:
        return statement
    if last[0].user is None or last[0].kind != "fact" or len(last) > 1:
        return statement
    words = last[0].text.replace(last[0].data["value"], bare.value)
    return statement._replace(profile={last[0].data["key"]: (bare.value, words)}, rest="")


def _keep_rest(shelf: Shelf, statement: Statement, request: Request) -> Item:
    memory, text = shelf.memory, statement.rest
    old = _replaced(shelf, statement) if statement.changes and not statement.temporary else None
    if old:
        text = _rewritten(shelf, old, statement)
    places = [place for place in shelf.topic(text).places if place in request.slots.points]
    point = places[0] if len(places) == 1 else old.point if old else None
    attribute = read_attribute(text)
    if old and old.kind == "fact":
        value = _swapped(old.data["value"], statement.whole) or (attribute.value if attribute else text)
        return memory.facts.set(
            old.data["owner"], old.data["key"], value, text, by=shelf.user, point=point
        ).as_item()
    subject = shelf.topic(attribute.subject) if attribute else None
    lasting = not (statement.temporary or salience.is_hazard(text) or A_MEASUREMENT.search(plain(text)))
    if attribute and subject and subject.words and lasting and _names_one_value(text, attribute.is_place):
        key = " ".join([*sorted(subject.places), *sorted(subject.words), "@" if attribute.is_place else "="])
        owner = shelf.owner if statement.personal else SITE
        item = memory.facts.set(owner, key, attribute.value, text, by=shelf.user, point=point).as_item()
    else:
        item = memory.notes.capture(
            text,
            by=shelf.user,
            session=shelf.session,
            explicit=statement.explicit or bool(old and old.pinned),
            private=statement.personal,
            temporary=statement.temporary,
            point=point,
        )
    if old and old.id != item.id:
        memory.notes.supersede(old.id)
    return item


def _names_one_value(text: str, is_place: bool) -> bool:
    """A thing has one place and one keeper, but may be both loose and rusty."""
    if salience.is_time_bound(text):
        return False
    if has_han(text):
        return not re.search("正在|在[修漏响冒动]|是.*的$", text)
    return is_place or bool(re.search(r" (?:is|are)(?: now)? (?:[A-Z\d+]|on \w+day)", text))


def _replaced(shelf: Shelf, statement: Statement) -> Item | None:
    """The earlier fact or note that a statement makes untrue."""
    attribute, new = read_attribute(statement.rest), shelf.topic(statement.whole)
    last = next(iter(shelf.last_told()[-1:]), None)
    if attribute and not attribute.subject and last:
        return last
    if statement.corrects and last and _swapped(last.text, statement.whole):
        return last

    def same_subject(item: Item) -> bool:
        if (item.data.get("hazard") and not statement.corrects) or (item.user is None) == statement.personal:
            return False
        just_told = statement.corrects and item == last
        return _same_subject(shelf, item.text, statement.rest, just_told=just_told)

    found = shelf.find(statement.whole, new._replace(labels=frozenset(), places=frozenset()), same_subject)
    if not found and statement.corrects and last and attribute and not (new.things or new.places):
        return last  # It amends a detail: "no, the last digits are 8001".
    return found[0].item if found else None


def _subject(shelf: Shelf, text: str) -> tuple[Topic, Attribute | None]:
    """In "Ravi is in charge of north" the subject is the post, and the person is its value."""
    # "Paul has left, the engineer is now Irina" has its subject in the last clause.
    whole, attribute = (
        shelf.topic(text),
        read_attribute(text) or read_attribute(text.rpartition(",")[2].strip()),
    )
    if attribute and (subject := shelf.topic(attribute.subject)).words.keys() & {"#owner"} | subject.things:
        return subject, attribute
    if "#owner" in whole.words:
        return whole._replace(words={word: 1.0 for word in whole.words if word[0] == "#"}), None
    return (shelf.topic(attribute.subject) if attribute else whole), attribute


def _same_subject(shelf: Shelf, old: str, new: str, *, just_told: bool) -> bool:
    (before, was), (after, now) = _subject(shelf, old), _subject(shelf, new)
    if was and len(was.value) > 1 and was.value in new and _LEFT.search(plain(new)):
        return True
    if before.places != after.places and (after.places or not just_told):
        return False
    if was and now and was.is_place != now.is_place and not re.search("[改换]|changed", now.relation):
        return False
    if was and now and before.labels and after.labels and before.labels != after.labels:
        return False
    # "Fuel" can stand for "the generator fuel", but "the generator" cannot.
    if was and now and after.things and plain(was.subject).endswith(plain(now.subject).removeprefix("the ")):
        return True
    if just_told and shelf.topic(new).share_in(shelf.topic(old)) > 0.3:
        return True
    if not now and "#owner" not in after.words:
        # "The pump has a new seal" leaves its place as it was; only a word of switching replaces a value.
        if not SWITCHES.search(plain(new)):
            return False
        if not was:
            return (
                bool(before.things) and before.things == after.things and _aspects(before) <= _aspects(after)
            )
    # A sentence with no plain subject holds more than its subject, so only the other way is tested.
    shares = [before.share_in(shelf.topic(new))] if was or not now else []
    shares += [after.share_in(shelf.topic(old))] if now and after.words else []
    return bool(shares) and min(shares) >= _SAME_SUBJECT


def _aspects(topic: Topic) -> set[str]:
    return {word for word in topic.words if word.startswith("#")}


def _swapped(old: str, correction: str) -> str | None:
    """The old sentence with "not this but that" applied to it."""
    if not (match := _SWAP.fullmatch(correction)):
        return None
    wrong, right = (next(filter(None, map(match.group, names))) for names in ("aceg", "bdfh"))
    return old.replace(wrong, right) if wrong in old else None


def _rewritten(shelf: Shelf, old: Item, statement: Statement) -> str:
    """A correction as a sentence that stands alone, with the subject and without the old value."""
    if swapped := _swapped(old.text, statement.whole):
        return swapped
    text, attribute = statement.rest, read_attribute(statement.rest)
    earlier = _subject(shelf, old.text)[1]
    if attribute and not attribute.subject:
        if earlier:
            return f"{earlier.subject}{earlier.relation}{attribute.value}"
        return f"{old.text} → {attribute.value}"
    if earlier and earlier.value in text:
        pieces = [piece for piece in re.split("[,;。] ?", text) if earlier.value not in piece]
        text = ", ".join(pieces) or text.replace(earlier.value, "…")
    told, new = shelf.topic(old.text), shelf.topic(text)
    if earlier and (told.places - new.places or not shelf.topic(earlier.subject).share_in(new)):
        amends = statement.corrects and attribute and not new.things
        return f"{old.text} → {text}" if amends else f"{earlier.subject}: {text}"
    return text
