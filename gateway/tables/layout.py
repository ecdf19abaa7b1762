"""Decides which columns are read, and as what. Where that is not clear, it asks rather than guesses."""

import re
from collections import defaultdict
from typing import NamedTuple

from gateway.errors import UserError
from gateway.tables import times
from gateway.tables.header import Column, Header
from gateway.tables.headings import DATE_PARTS, EXPORTED, Heading, is_length, plain, read_heading, unit_in
from gateway.tables.hints import Hints
from gateway.tables.mapping import IGNORE, Mapped, listed, mapped_columns, told_units
from gateway.tables.numbers import UNITS_OF
from gateway.tables.problems import shown

# These are no reason to refuse a file, and have one usual unit.
_SIDE_QUANTITIES = {
    "temperature": "°c",
    "voltage": "v",
    "altitude": "m",
    "latitude": "deg",
    "longitude": "deg",
}
_UNREMARKABLE = {"", "record", "no", "序号", "localtime", "name", "prev", "records"}


class Measure(NamedTuple):
    """A column of one quantity."""

    column: Column
    quantity: str
    unit: str | None
    """None where each cell must bring its own."""
    heading: Heading
    point: str | None = None
    tip: float | None = None
    """Millimetres a count, where the column counts a bucket's tips."""


class Layout(NamedTuple):
    header: Header
    stamp: list[Column]
    """The time; a date and a time of day; or year, month, day and so on."""
    measures: list[Measure]
    """Empty where each row names its own quantity."""
    others: dict[str, Column]
    """`point`, and those of `EXPORTED`."""
    unused: list[Column]


def lay_out(header: Header, hints: Hints) -> Layout:
    mapped = mapped_columns(hints.map, header.columns)
    by_role: dict[str | None, list[Column]] = defaultdict(list)
    for column in header.columns:
        role = mapped[column.place].role if column.place in mapped else _heading(column, header).role
        by_role[role].append(column)
    for role, columns in by_role.items():
        by_role[role] = [each for each in columns if each.place in mapped] or columns
    stamp = _stamp_columns(by_role, header)
    others = {role: by_role[role][0] for role in ("point", *EXPORTED) if by_role[role]}
    measures = []
    if not others.keys() >= {"quantity", "value"}:
        others = {
            role: each for role, each in others.items() if role in ("point", "quality", "fix", "origin")
        }
        found = [m for quantity in UNITS_OF for m in _measures(quantity, by_role[quantity], mapped, header)]
        measures = _with_told_units(sorted(found, key=lambda m: m.column.place), hints)
        measures = [_with_tip(each, hints.tip) if each.quantity == "rain" else each for each in measures]
        # Two tips in one second are two records if the logger numbered them apart.
        if header.logger and (numbers := [each for each in header.columns if each.name in ("RECORD", "#")]):
            others["seq"] = numbers[0]
        if not measures:
            raise UserError("tables.no_quantity", columns=listed(header.columns))
    used = {
        each.place for each in (*stamp, *others.values(), *(m.column for m in measures), *by_role[IGNORE])
    }
    unused = [
        c for c in header.columns if c.place not in used and c.cells and plain(c.label) not in _UNREMARKABLE
    ]
    return Layout(header, stamp, measures, others, unused)


def _heading(column: Column, header: Header) -> Heading:
    heading = read_heading(column.name)
    if header.logger == "hobo":
        counts_events = heading.tips and heading.role is None and "type" not in column.label.lower()
        return heading._replace(role="rain") if counts_events else heading
    # The rows below can name the quantity, or show it to be a speed or a maximum.
    whole = read_heading(" ".join((column.name, *column.below)))
    says_more = (
        heading.role in UNITS_OF or not column.name or (whole.role in UNITS_OF and heading.role != "time")
    )
    return whole if says_more else heading


def _stamp_columns(by_role: dict[str | None, list[Column]], header: Header) -> list[Column]:
    def holds_clock(column: Column) -> bool:
        return any(map(times.is_clock, column.cells[:3]))

    def holds_dates(column: Column) -> bool:
        return any(map(times.is_date, column.cells[:3]))

    named = [each for each in by_role["time"] if not holds_clock(each)]
    if not named and all(by_role[part] for part in DATE_PARTS[:3]):
        return [by_role[part][0] for part in DATE_PARTS if by_role[part]]
    dated = named or [each for each in (*by_role[None], *by_role["day"]) if holds_dates(each)]
    if not dated:
        raise UserError("tables.no_time", columns=listed(header.columns))

    def rank(column: Column) -> tuple[bool, ...]:
        name = plain(column.name)
        of_arrival = any(
            word in name for word in ("upload", "receiv", "export", "上传", "上报", "入库", "接收")
        )
        return (
            not column.cells,
            of_arrival,
            not holds_dates(column),
            ":" not in "".join(column.cells[:3]),
            name != "time",
        )

    best = min(dated, key=rank)
    clocks = [each for each in (*by_role["time"], *by_role["hour"]) if holds_clock(each)]
    return [best, *([] if ":" in "".join(best.cells[:3]) else clocks[:1])]


def _measures(
    quantity: str, columns: list[Column], mapped: dict[int, Mapped], header: Header
) -> list[Measure]:
    found = []
    for column in columns:
        told = mapped.get(column.place, Mapped(quantity))
        written = (unit_in(text, quantity) for text in (*column.below[:1], column.name, *column.below[1:]))
        unit = told.unit or next(filter(None, written), None)
        heading = _heading(column, header)
        found.append(
            Measure(column, quantity, unit, heading._replace(per=None) if told.unit else heading, told.point)
        )
    if len(found) > 1 and columns[0].place not in mapped:
        for better in (lambda m: m.column.cells, lambda m: m.heading.air, _is_usual_form):
            found = [each for each in found if better(each)] or found
    if len({each.point for each in found}) == len(found):
        return found
    if quantity in _SIDE_QUANTITIES and columns[0].place not in mapped:
        return []
    first = found[0].column
    raise UserError(
        "tables.which_column",
        quantity=quantity,
        columns=listed([m.column for m in found]),
        number=first.place + 1,
    )


def _is_usual_form(measure: Measure) -> bool:
    """Rain is wanted as it fell, and displacement as a total."""
    heading = measure.heading
    return (
        heading.running
        if measure.quantity != "rain"
        else not (heading.running or heading.per or heading.tips)
    )


def _with_tip(measure: Measure, tip: float | None) -> Measure:
    """A column that names a length, or holds fractions, is no count of tips whatever `--tip` says."""
    cells = measure.column.cells
    whole = not any(re.search(r"\d[.,]0*[1-9]", cell) for cell in cells)
    if not whole or (measure.unit and not measure.heading.tips):
        return measure
    if tip is None and measure.unit is None and measure.heading.tips and cells:
        raise UserError("tables.which_tip", column=shown(measure.column.label))
    return measure._replace(tip=tip)


def _with_told_units(measures: list[Measure], hints: Hints) -> list[Measure]:
    told = told_units(hints.unit)
    settled = []
    for measure in measures:
        quantity, unit = measure.quantity, measure.unit
        if quantity in told:
            measure = measure._replace(unit=told[quantity], heading=measure.heading._replace(per=None))
        elif unit is None and quantity in _SIDE_QUANTITIES:
            measure = measure._replace(unit=_SIDE_QUANTITIES[quantity])
        if measure.heading.per and quantity != "rain":
            raise UserError("tables.a_rate", column=shown(measure.column.label), quantity=quantity)
        settled.append(measure)
    if None not in told:
        return settled
    bare = [each for each in settled if each.unit is None and is_length(each.quantity)]
    if told[None] != "mm":  # Whoever says "cm" of a file with movement and rain means the movement.
        bare = [each for each in bare if each.quantity != "rain"] or bare
    return [each._replace(unit=told[None]) if each in bare else each for each in settled]
