"""`--map` and `--unit`: what a person says that columns hold."""

import re
from typing import NamedTuple

from gateway.errors import UsageError
from gateway.tables.header import Column
from gateway.tables.headings import DATE_PARTS, plain, read_heading, unit_in
from gateway.tables.numbers import UNITS_OF
from gateway.tables.problems import shown

IGNORE = "ignore"


class Mapped(NamedTuple):
    role: str
    unit: str | None = None
    point: str | None = None


def listed(columns: list[Column]) -> str:
    names = [each.label for each in columns]
    labels = (each.full_label if names.count(each.label) > 1 else each.label for each in columns)
    pairs = zip(columns, labels, strict=True)
    return shown(", ".join(f'{each.place + 1} "{shown(label)}"' for each, label in pairs), 1200)


def mapped_columns(entries: tuple[str, ...], columns: list[Column]) -> dict[int, Mapped]:
    """Each entry is `COLUMN=QUANTITY[:UNIT][@POINT]`, or the same two sides the other way round."""
    found = {}
    for entry in entries:
        left, _, right = entry.rpartition("=")
        sides = [(name, mapped) for name, text in ((left, right), (right, left)) if (mapped := _target(text))]
        if not left or not sides:
            raise UsageError("tables.bad_map", text=shown(entry), known=", ".join(UNITS_OF))
        places = {column.place: mapped for name, mapped in sides if (column := _column(name, columns))}
        if not places:
            raise UsageError("tables.no_column", name=shown(sides[0][0]), columns=listed(columns))
        place = next(iter(places))
        found[place] = places[place]
    return found


def _target(text: str) -> Mapped | None:
    text, _, point = text.strip().partition("@")
    name, _, unit = text.partition(":")
    role = IGNORE if name == IGNORE else read_heading(name).role
    if role in UNITS_OF:
        return Mapped(role, known_unit(unit, role) if unit else unit_in(name, role), point or None)
    return (
        Mapped(role) if role in (IGNORE, "time", "point", "quantity", "value", "unit", *DATE_PARTS) else None
    )


def _column(name: str, columns: list[Column]) -> Column | None:
    """By its whole name, else its number from 1, else a part of its name that no other has."""
    wanted = plain(name)
    whole = [each for each in columns if wanted in (plain(each.name), plain(each.label))]
    if len(whole) == 1:
        return whole[0]
    if re.fullmatch(r"\d{1,5}", wanted):
        return columns[int(wanted) - 1] if 0 < int(wanted) <= len(columns) else None
    bare = [each for each in columns if wanted == plain(re.split(r"[(\[（]", each.name)[0])]
    worded = [each for each in columns if wanted in map(plain, re.split(r"[\W_]", each.name))]
    partly = (
        bare
        or worded
        or [each for each in columns if wanted and wanted in plain(each.name + "".join(each.below))]
    )
    return partly[0] if len(partly) == 1 else None


def known_unit(text: str, quantity: str) -> str:
    if (unit := unit_in(text, quantity)) is None or "/" in text:
        known = {unit: name for name, unit in reversed(UNITS_OF[quantity].items())}
        raise UsageError(
            "tables.bad_unit", text=shown(text), quantity=quantity, known=", ".join(reversed(known.values()))
        )
    return unit


def told_units(entries: tuple[str, ...]) -> dict[str | None, str]:
    """By quantity; None holds a length's unit that was given with no quantity."""
    found: dict[str | None, str] = {}
    for entry in entries:
        name, _, unit = entry.rpartition("=")
        quantity = read_heading(name).role
        if name and quantity not in UNITS_OF:
            raise UsageError("tables.unknown_quantity", text=shown(name), known=", ".join(UNITS_OF))
        found[quantity] = known_unit(unit, quantity or "displacement")
    return found
