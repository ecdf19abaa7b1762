"""Picks the separator that gives a table, or the one sheet that holds one."""

from contextlib import closing
from itertools import islice
from typing import NamedTuple

from gateway.errors import UserError
from gateway.tables.grids import Grid
from gateway.tables.header import Lines, find_header
from gateway.tables.hints import Hints
from gateway.tables.layout import Layout, lay_out
from gateway.tables.numbers import is_number
from gateway.tables.problems import shown
from gateway.tables.times import is_date

_HEAD_ROWS = 1200
_TRIED_CELLS = 5


class Choice(NamedTuple):
    grid: Grid
    layout: Layout
    head: Lines
    """The first rows that are not blank."""


def choose(candidates: list[Grid], hints: Hints) -> Choice:
    """Where none will do, the one that came nearest speaks for the file."""
    good: list[Choice] = []
    others: list[tuple[tuple[bool, bool], Choice | UserError]] = []
    for grid in candidates:
        with closing(grid.rows()) as rows:
            filled = (
                (line, cells) for line, cells in rows if isinstance(cells, list) and "".join(cells).strip()
            )
            head = list(islice(filled, _HEAD_ROWS))
        header = find_header(head)
        has_dates = any(is_date(cell) for column in header.columns for cell in column.cells[:_TRIED_CELLS])
        distance = (len(header.columns) < 2, not has_dates)
        try:
            found = Choice(grid, lay_out(header, hints), head)
        except UserError as error:
            others.append((distance, error))
            continue
        if not any(is_date(cell) or is_number(cell) for cell in found.layout.stamp[0].cells[:_TRIED_CELLS]):
            others.append((distance, found))
        elif grid.sheet is None:
            return found
        else:
            good.append(found)
    if len(good) > 1:
        raise UserError(
            "tables.which_sheet", sheets=shown(", ".join(str(each.grid.sheet) for each in good), 300)
        )
    if not good and not others:
        raise UserError("tables.empty")
    nearest = good[0] if good else min(others, key=lambda each: each[0])[1]
    if isinstance(nearest, UserError):
        raise nearest
    return nearest
