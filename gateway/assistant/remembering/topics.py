"""What a note or a question is about, in a form that survives other wording."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gateway.assistant.understanding.places import Gazetteer
from gateway.assistant.understanding.script import any_of, plain, with_digits
from gateway.assistant.understanding.slots import replace_mentions
from gateway.memory.glossary import meanings_in
from gateway.memory.terms import terms

# The frame of asking, telling and forgetting, which is no part of the topic.
_FRAME = any_of(
    "我(?:之前|刚才|上次|以前|上回|昨天)?(?:跟你|和你|让你|给你)?(?:说|讲|提|告诉|记|交代)(?:过|到)?你?|你?还?记[得不]+|记[住下着过的了]|来着"
    "|之前|刚才|刚刚|上[次回]|原来|以前|现在|目前|后来|关于|有关|[那这][一]?[条个句]|的事|事情|记录|笔记|备[注忘]|信息|情况|东西|一下|帮我|告诉我|请"
    "|[放搁存]?在?(?:哪|什么地方|啥地方)[里儿个位家天些]?|[放搁]在?|位置|地方|什么时候|啥时候|时间|多少|谁|几[点号]?|叫|[删忘清去抹][掉除了记]?|不[用要]|别|说"
    "|remind|remember|recall|forget|delete|remove|erase|drop|tell|told|say|said|mention\\w*|noted?s?|earlier|now|thing|stuff"
    "|kept|keep|stored?(?= |$)(?<!the store)|located|find|lives?|know|anything|one|bit|time|day|name|go"
    "|need|up|out"
)
_PERSON = re.compile(
    r"[老小][王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁邓韩冯曹彭曾肖田董潘袁蔡蒋余杜叶程魏苏吕丁沈谭邱范秦唐许廖]"
)
_PROPER_NOUN = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{2,}")
_NUMBERED_THING = re.compile(r"\d+号(?=[\u4e00-\u9fff])")


class Topic(NamedTuple):
    places: frozenset[str]
    """Points by id, and other places as they were written."""
    things: frozenset[str]
    labels: frozenset[str]
    """People and numbered things, which tell one of a kind from another."""
    words: dict[str, float]
    """Each term with its weight."""
    literal: frozenset[str]
    """Its terms before synonyms took their place, so that 网子 still finds 防护网."""
    text: str
    """Without its places, which would make all notes on one slope look alike."""

    def share_in(self, other: "Topic") -> float:
        found = sum(
            weight for word, weight in self.words.items() if word in other.words or word in other.literal
        )
        return found / sum(self.words.values()) if self.words else 0.0

    def rules_out(self, note: "Topic") -> bool:
        """Whether a note is about another slope, thing or person than this question."""
        pairs = ((self.places, note.places), (self.things, note.things), (self.labels, note.labels))
        return any(asked and told and not asked & told for asked, told in pairs)


@cache
def _synonyms() -> list[tuple[str, bool, re.Pattern[str]]]:
    lines = Path(__file__).with_name("synonyms.txt").read_text("utf-8").splitlines()
    entries = (line.partition(": ") for line in lines if not line.startswith("#"))
    return [(name.split()[-1], name.startswith("thing "), any_of(words)) for name, _, words in entries]


def topic_of(said: str, gazetteer: Gazetteer) -> Topic:
    text = plain(said)
    mentions = gazetteer.find(text)
    text = placeless = replace_mentions(text, mentions, " ")
    words, things = {}, set()
    for name, is_thing, pattern in _synonyms():
        text, count = pattern.subn(" ", text)
        if count:
            words[f"#{name}"] = 1.5 if is_thing else 0.4 if name == "fetch" else 1.0
            things |= {name} if is_thing else set()
    text = _FRAME.sub(" ", text)
    words |= dict.fromkeys(meanings_in(text), 0.7)
    # A Chinese word gives its characters and their pairs, so each counts for less than an English word.
    words |= {term: 1.0 if term.isascii() else 0.33 for term in terms(text)}
    labels = {*_PERSON.findall(placeless), *_NUMBERED_THING.findall(with_digits(placeless))}
    labels |= {name.lower() for name in _PROPER_NOUN.findall(said) if name.lower() in placeless}
    places = frozenset(each.point or each.name[: 1 if not each.name.isascii() else 4] for each in mentions)
    return Topic(
        places,
        frozenset(things),
        frozenset(labels),
        words,
        frozenset(terms(placeless)),
        " ".join(placeless.split()).lstrip("的"),
    )
