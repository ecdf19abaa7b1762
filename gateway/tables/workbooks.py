"""The sheets of an xlsx workbook as rows of text cells."""

import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from typing import IO, Any

from gateway.errors import UserError
from gateway.tables.numbers import StoredNumber
from gateway.tables.problems import shown

MAX_SHEET_BYTES = 10**9
MAX_OTHER_BYTES = 50 * 10**6
_LAST_ROW = 2**20


@contextmanager
def _reading() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Of styles and extensions, which are not needed.
            yield
    except UserError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise UserError("tables.bad_workbook", detail=shown(str(error), 100)) from None


class Sheet:
    def __init__(self, sheet: Any) -> None:
        self.sheet: str | None = sheet.title
        self._sheet = sheet
        self._length = sheet.max_row or _LAST_ROW
        self._line = 0
        sheet.reset_dimensions()  # Some programs state too few rows, and the rest would go unread.

    def rows(self) -> Generator[tuple[int, list[str]], None, None]:
        values = self._sheet.iter_rows(values_only=True)
        for self._line in range(1, _LAST_ROW + 1):
            with _reading():
                row = next(values, None)
            if row is None:
                return
            yield self._line, [_text(value) for value in row]

    def fraction_read(self) -> float:
        return float(min(self._line / self._length, 1))


def sheets(file: IO[bytes], name: str | None) -> list[Sheet]:
    import openpyxl

    with _reading():
        for part in zipfile.ZipFile(file).infolist():
            limit = MAX_SHEET_BYTES if part.filename.startswith("xl/worksheets/") else MAX_OTHER_BYTES
            if part.file_size > limit:
                raise UserError("tables.too_large", limit=limit // 10**6)
        every = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets
        if name is None:
            return [Sheet(each) for each in every if each.sheet_state == "visible"]
        if named := [Sheet(each) for each in every if each.title.casefold() == name.casefold()]:
            return named
    raise UserError("tables.no_sheet", name=shown(name), known=shown(", ".join(s.title for s in every), 300))


def _text(value: object) -> str:
    if type(value) in (int, float):
        return StoredNumber(value)
    if isinstance(value, datetime):
        # A day's fraction is stored in binary, so whole seconds come back a little off.
        rounded = (value + timedelta(milliseconds=5)).replace(microsecond=0)
        value = rounded if abs(rounded - value) <= timedelta(milliseconds=5) else value
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    return "" if value is None else str(value)
