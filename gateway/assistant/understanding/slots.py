"""What a clause is about: its points, quantity, period and statistic."""

import re
from dataclasses import dataclass
from datetime import tzinfo

from gateway.assistant.understanding.periods import Period, read_timing
from gateway.assistant.understanding.places import EVERY_POINT, OTHER_POINTS, Gazetteer, Mention
from gateway.assistant.understanding.script import any_of, has_han, plain

_QUANTITIES = {
    "voltage": any_of("电压|voltage|volts"),
    "tilt": any_of("倾角|倾斜度?|tilt|inclination"),
    "displacement": any_of("位移量?|变形量|displacement"),
    "distance": any_of("距离|测距|间距|distance|gap|range"),
    "temperature": any_of(
        "[温气]温|温度|[几冷热]度|多少度|冷|热|[高低]温|零下|冻|temp(?:erature)?|hot|cold|warm|freez\\w+|frost"
    ),
    "rain": any_of("[降下落]?雨量?|降水量?|rain\\w*|precipitation|wet"),
    "altitude": any_of("海拔|高程|标高|altitude|elevation"),
}
# "It's freezing, what is north at?" asks for no temperature.
_REMARK_ON_WEATHER = re.compile(
    r"\bit'?s (?:\w+ ){0,2}\w+(?=[,.] .)|(?:下大?雨了|[好真太][冷热][啊了]?|[冷热冻]死了)(?=[ ,].)"
)
_STATISTICS = {
    "min": any_of("最[小低]值?|min(?:imum)?|lowest|smallest|closest|coldest"),
    "max": any_of("最[大高远]值?|峰值|max(?:imum)?|highest|largest|peak"),
    "mean": any_of("[平日月]均值?|均值|mean(?= (?:for|of|on|dist|val))|average|avg"),
}
_UNITS = {"mm": any_of("毫米|mm|millimet(?:re|er)s?"), "cm": any_of("厘米|公分|cm|centimet(?:re|er)s?")}
_NOW = any_of(
    "现在|目前|当前|此刻|眼[下前]|这会儿?|实时|最新|当下|如今|rn|(?<!^)(?<![.,] )(?<!^k )(?<!ok )now"
    "|now(?! (?:the|show|do|give|try|for|check))|current(?:ly)?|latest|at the moment|live|present"
)
_OPENING_NOW = re.compile(
    r"^(?:那|好,? ?|ok,? |and )?(?:现在(?![和跟与比的是多])|now (?!and|vs|versus|compared))"
)
_POINTS_BACK = any_of(
    "它|那[边里儿头]|这[边里儿]|[那这该同]一?[个面]?(?:测?点|边?坡)|那个|这个(?!月|星期|礼拜)|那条|这条"
    "|its?|it's|that|(?<!is )(?<!are )(?<!was )(?<!were )there|this (?:one|slope|point)|same (?:one|slope"
    "|point|place)"
)
_HERE = any_of("我?这[里儿边]|here")
_ORDINALS = {
    0: any_of(
        "前者|前[面边]?那?一?个(?![月小星礼问])|(?:第|头)一个(?!问)|最(?:开始|早|先)问?的?那?个[坡点]?"
        "|the (?:former|first (?:one|slope|point))|i asked about first"
    ),
    1: any_of("第二个(?!问)|the second one"),
    -1: any_of(
        "后者|后[面边]?那?一?个(?![月小星礼问])|最后那?一?个|第三个|the (?:latter|last one|third one)"
    ),
}
ELLIPSIS = re.compile(r"^(?:那么?|还有|再|and\b|so\b|then\b|also\b|(?:what|how) about\b)|呢\W*$")
# Words that ask for nothing themselves: a clause of only these and slots continues the last question.
_FILLER = any_of(
    "来着|[不搞说弄打记问]错了?|不对|不好意思|抱歉|其实|应该|我[想要是]*[问说查看]?的?是?|不是|换成?|改成?|[帮给]我|麻烦|顺便|同样|1样"
    "|[再也又还]?[看查来报]+1?下?|那么?|还有|[这那]?[个边里儿]|它|[哦噢啊呀吧嗯呢吗嘛的了是就和跟与也再请对要到在按用那]|数据|数值?|读数|时候|时间|日期|情况|边?坡|测?点|相?比|谢谢|好[的吧]|算了|先|说|刚才"
    "|(?:what|how) about|what(?:'?s| is| was) it"
    "|and|the|one|1|for|on|at|in|of|then|too|also|same|thing|again|over|there|it|that"
    "|please|pls|^ok(?:ay)?"
    "|no|not|sorry|oops|wait|actually|i|meant?|want(?:ed)?|said|thanks|now|^fine|instead|rather|try|do|check|make|side"
    "|slope|is|s|date|day|go back|back|to|show|me|reading|value|but|as|well|just"
)


@dataclass(frozen=True)
class Slots:
    points: tuple[str, ...] = ()
    unknown_place: str | None = None
    every_point: bool = False
    others: tuple[str, ...] = ()
    """For "the other two": all the points, less those that the conversation turns out to be about."""
    quantity: str | None = None
    statistic: str | None = None
    unit: str | None = None
    periods: tuple[Period, ...] = ()
    length: float | None = None
    unclear_date: str | None = None
    now: bool = False
    points_back: bool = False
    """It leans on what was said before: a pronoun, or "and ...?"."""
    ordinal: int | None = None
    """Which of the points last named together it means; -1 is the last."""
    fragment: bool = False
    """It gives slots and asks nothing new."""

    @property
    def names_a_place(self) -> bool:
        return bool(self.points or self.unknown_place or self.every_point)

    @property
    def period(self) -> Period | None:
        return self.periods[0] if self.periods else None


def replace_mentions(text: str, mentions: list[Mention], by: str) -> str:
    for mention in reversed(mentions):
        text = text[: mention.start] + by + text[mention.start + len(mention.name) :]
    return text


def stand_in(text: str) -> str:
    """The one name under which the classifier knows every point of every site."""
    return "北坡" if has_han(text) else "north slope"


class SlotReader:
    def __init__(self, places: Gazetteer, zone: tzinfo) -> None:
        self.places = places
        self._zone = zone

    def read(self, said: str, now: float, anchor: Period | None = None) -> Slots:
        text = plain(said)
        mentions = self.places.find(text)
        meant = [mention for mention in mentions if not mention.dismissed]
        text = replace_mentions(text, mentions, " ")
        ordinal = next((place for place, words in _ORDINALS.items() if words.search(text)), None)
        text = text if ordinal is None else _ORDINALS[ordinal].sub("它", text)
        timing = read_timing(text, now, self._zone, anchor)
        rest = timing.rest
        for words in (_NOW, _HERE, *_QUANTITIES.values(), *_STATISTICS.values(), *_UNITS.values(), _FILLER):
            rest = words.sub(" ", rest)
        points_back = bool(_POINTS_BACK.search(timing.rest) or ELLIPSIS.search(text.strip()))
        rest = rest.replace("多少", "") if points_back else rest
        others = not meant and OTHER_POINTS.search(text)
        left = [point for point in self.places.points if all(point != each.point for each in mentions)]
        every_point = not meant and bool(others or EVERY_POINT.search(text))
        unknown = next((each for each in meant if not each.point), None)
        points = (
            left if every_point and mentions else dict.fromkeys(each.point for each in meant if each.point)
        )
        # In "now do 21 May" the word only opens the sentence.
        timed = _OPENING_NOW.sub("", text) if timing.periods else text
        return Slots(
            points=tuple(points),
            unknown_place=said[unknown.start :][: len(unknown.name)] if unknown else None,
            every_point=every_point,
            others=tuple(left) if others and not mentions else (),
            quantity=_first(_QUANTITIES, _REMARK_ON_WEATHER.sub("", text)),
            statistic=_first(_STATISTICS, text),
            unit=_first(_UNITS, text),
            periods=timing.periods,
            length=timing.length,
            unclear_date=timing.unclear,
            now=bool(_NOW.search(timed)),
            points_back=points_back,
            ordinal=ordinal,
            fragment=not re.search(r"\w", rest)
            and bool(mentions or ordinal is not None or rest != _FILLER.sub(" ", text)),
        )


def _first(patterns: dict[str, re.Pattern[str]], text: str) -> str | None:
    return next((name for name, words in patterns.items() if words.search(text)), None)
