"""Numbers as people and loggers write them, and their units."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from gateway.errors import UserError
from gateway.tables.problems import RowError, shown


class StoredNumber(str):
    """A workbook's numeric cell, whose point is a decimal point whatever its neighbours use."""


class Unit(NamedTuple):
    """A value times `scale`, plus `offset`, is in the quantity's own unit."""

    scale: float
    offset: float = 0.0


def _named(*sizes: tuple[float, str]) -> dict[str, Unit]:
    return {name: Unit(size) for size, names in sizes for name in names.split()}


MILLIMETRES = _named(
    (0.001, "μm um micron microns 微米"),
    (1, "mm millimeter millimeters millimetre millimetres 毫米"),
    (10, "cm centimeter centimeters centimetre centimetres 厘米"),
    (1000, "m meter meters metre metres 米"),
    (25.4, "in inch inches 英寸"),
    (304.8, "ft foot feet 英尺"),
)
_METRES = {name: Unit(unit.scale / 1000) for name, unit in MILLIMETRES.items()}
_DEGREES = _named(
    (1, "deg degree degrees ° 度"),
    (1 / 3600, "arcsec"),
    (math.degrees(1), "rad"),
    (math.degrees(1e-3), "mrad"),
    (math.degrees(1e-6), "μrad urad"),
)
UNITS_OF = {
    "distance": _METRES,
    "altitude": _METRES,
    "displacement": MILLIMETRES,
    "rain": MILLIMETRES,
    "latitude": _DEGREES,
    "longitude": _DEGREES,
    "tilt": _DEGREES,
    "voltage": _named((1, "v volt volts 伏"), (0.001, "mv")),
    "temperature": {
        **_named((1, "°c c degc celsius tc 摄氏度")),
        **dict.fromkeys(("°f", "f", "degf", "fahrenheit", "tf", "华氏度"), Unit(5 / 9, -160 / 9)),
        **dict.fromkeys(("k", "kelvin"), Unit(1, -273.15)),
    },
}
POSSIBLE = {
    "distance": (0, 1e5),
    "altitude": (-1e3, 1e5),
    "displacement": (-1e9, 1e9),
    "rain": (0, 1e4),
    "latitude": (-90, 90),
    "longitude": (-180, 180),
    "tilt": (-360, 360),
    "voltage": (-1e3, 1e3),
    "temperature": (-90, 150),
}
NO_VALUE_NUMBERS = frozenset({-99999, -9999.9, -9999, -7999, -6999, -999.9, -888.88, 99999, 999999})
_NO_VALUE_WORDS = frozenset(
    {"", "nan", "-nan", "na", "n/a", "#n/a", "n.a.", "null", "none", "nil", "nd", "missing"}
    | {"-", "--", "---", "—", "——", "–", "/", "\\", "无", "缺", "缺测", "未测", "缺失", "无数据"}
)

_NUMBER = re.compile(r"'?([-+]?[.,]?\d(?:[\d.,]|[ '](?=\d{3}))*(?:e[-+]?\d+)?)\s*(\D*)")
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_MARK = {
    mark: re.compile(rf"[-+]?(?:\d*|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+)(?:[{mark}]\d*)?(?:e[-+]?\d+)?")
    for mark, other in (".,", ",.")
}


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip(" \t\0\x1a").lower().replace("−", "-")


def is_number(cell: str) -> bool:
    found = _NUMBER.fullmatch(_tidy(cell))
    return bool(found and (not found[2] or found[2] in MILLIMETRES))


def marks_used(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove."""
    marks = set()
    for cell in cells:
        if type(cell) is str and (found := _NUMBER.fullmatch(_tidy(cell))):
            fitting = [mark for mark, form in _WITH_MARK.items() if form.fullmatch(found[1])]
            if len(fitting) == 1:
                marks.add(fitting[0])
    return marks


class NumberReader:
    """`1,234` can be read two ways, so it is read as the file's other numbers prove."""

    def __init__(
        self, told: str | None, first_cells: list[str], all_cells: Callable[[], Iterable[str]]
    ) -> None:
        self._told = {"point": ".", "comma": ",", None: None}[told]
        self._all_cells = all_cells
        self.plain = self._told == "." or (self._told is None and "," not in marks_used(first_cells))
        """Whether `float` reads rightly whatever it accepts."""

    @cached_property
    def _marks(self) -> set[str]:
        return marks_used(self._all_cells())

    def read(self, cell: str) -> tuple[float, str] | None:
        """The number and any unit written after it, or None for a cell that says there is no value."""
        text = _tidy(cell)
        if text in _NO_VALUE_WORDS:
            return None
        if found := _NUMBER.fullmatch(text):
            digits = found[1]
            for mark in self._marks_to_try(cell, digits):
                if _WITH_MARK[mark].fullmatch(digits):
                    return float(re.sub(rf"[^-+\de{mark}]", "", digits).replace(",", ".")), found[2]
        raise RowError("tables.not_a_number", text=shown(cell))

    def _marks_to_try(self, cell: str, digits: str) -> str:
        if type(cell) is StoredNumber:
            return "."
        if self._told or not _EITHER_WAY.fullmatch(digits):
            return self._told or ".,"
        if "." in digits and self.plain:
            return "."
        if self._marks == {"."} or (self._marks == {","} and "," in digits):
            return next(iter(self._marks))
        raise UserError("tables.which_decimal", text=shown(cell))
