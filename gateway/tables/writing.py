"""Writes CSV that Excel opens as it was meant: Chinese readable, and no cell a formula."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import BinaryIO

import msgspec

_FORMULA_STARTS = ("=", "+", "-", "@")


class ExportedRollup(msgspec.Struct, omit_defaults=True):
    time: datetime
    point: str
    quantity: str
    value: float
    unit: str
    min: float
    max: float
    records: int
    fix: int | None = None


def as_text(text: str) -> str:
    """Text that no spreadsheet evaluates, whichever separator or width of sign it goes by."""
    text = "".join(c if c.isprintable() else " " for c in text)
    return ";".join(
        f"'{part}" if unicodedata.normalize("NFKC", part).lstrip(' "').startswith(_FORMULA_STARTS) else part
        for part in text.split(";")
    )


def write_csv(stream: BinaryIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Users' text in the rows must have been through `as_text`."""
    # Without the byte-order mark, Excel takes the file for the system's code page.
    text = io.TextIOWrapper(stream, "utf-8", newline="")
    try:
        text.write("\ufeff")
        writer = csv.writer(text)
        writer.writerow(header)
        writer.writerows(rows)
    finally:
        text.detach()
