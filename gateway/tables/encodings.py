"""Tells a text file's encoding from its bytes."""

import codecs
from typing import IO

from gateway.errors import UserError

_CHUNK = 2**16
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROLS = bytes([*range(1, 9), *range(14, 26)])


def detect(file: IO[bytes]) -> str:
    file.seek(0)
    chunk = file.read(_CHUNK)
    for mark, name in _MARKS:
        if chunk.startswith(mark):
            return name
    even, odd = chunk[:2048:2].count(0), chunk[1:2048:2].count(0)
    if max(even, odd) > 4 * min(even, odd) + len(chunk[:2048]) / 5:
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(chunk.translate(None, _CONTROLS)) < 0.99 * len(chunk):
        raise UserError("tables.binary")
    while chunk and chunk.isascii():
        chunk = file.read(_CHUNK)
    return _legacy_or_utf8(chunk + file.read(_CHUNK))


def _legacy_or_utf8(sample: bytes) -> str:
    def foreign(encoding: str) -> str:
        text = codecs.getincrementaldecoder(encoding)("replace").decode(sample)
        return "".join(c for c in text if not c.isascii())

    # A few broken bytes do not make a file something else.
    as_utf8 = foreign("utf-8")
    if as_utf8.count("\ufffd") <= len(as_utf8) / 4:
        return "utf-8"
    # A Western "°C" is valid GBK too, but only as a character that nobody uses.
    as_gbk = foreign("gb18030")
    common = len(as_gbk.encode("gb2312", "ignore")) / 2
    return "gb18030" if common >= len(as_gbk) / 3 else "cp1252"
