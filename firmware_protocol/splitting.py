"""Cuts a stream into lines or frames, with a bounded buffer."""

from abc import ABC, abstractmethod

from firmware_protocol.events import Decoded, Notice, Sign

MAX_PIECE_BYTES = 1024
_DROPPED_BYTES = MAX_PIECE_BYTES // 2
_DETAIL_CHARACTERS = 60
_TOO_LONG = Notice(Sign.BAD, "too long")


class SplittingDecoder(ABC):
    """The base of every decoder: a subclass sees whole pieces, without their separator."""

    separator = b"\n"

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[Decoded]:
        out: list[Decoded] = []
        *pieces, rest = (self._rest + data).split(self.separator)
        decode = self.decode
        for piece in pieces:
            if piece:
                decode(piece if len(piece) <= MAX_PIECE_BYTES else _tail(piece, out), out)
        self._rest = rest if len(rest) <= MAX_PIECE_BYTES else _tail(rest, out)
        return out

    def finish(self) -> list[Decoded]:
        return self.feed(self.separator)

    def sent(self, request: bytes) -> None:  # noqa: B027
        """Most boards talk without being asked."""

    @abstractmethod
    def decode(self, piece: bytes, out: list[Decoded]) -> None:
        """Append what one piece says. It is never empty, and nothing in it may raise."""


class LineDecoder(SplittingDecoder):
    """For text, whose lines may end in CR, LF or both."""

    def feed(self, data: bytes) -> list[Decoded]:
        return super().feed(data.replace(b"\r", b"\n"))


def _tail(piece: bytes, out: list[Decoded]) -> bytes:
    """Keep the end, where a reading may follow the noise. Fixed steps make any chunking agree."""
    steps = -((MAX_PIECE_BYTES - len(piece)) // _DROPPED_BYTES)
    out.extend([_TOO_LONG] * steps)
    return piece[steps * _DROPPED_BYTES :]


def as_text(line: bytes) -> str:
    """Stock firmware writes GBK, and rebuilt firmware may write UTF-8."""
    try:
        return line.decode("utf-8-sig")
    except UnicodeDecodeError:
        return line.decode("gb18030", "replace")


def either_encoding(text: str) -> bytes:
    """A pattern for Chinese words as bytes, which noise before them cannot put out of step."""
    spellings = ("".join(f"\\x{byte:02x}" for byte in text.encode(name)) for name in ("gbk", "utf-8"))
    return f"(?:{'|'.join(spellings)})".encode()


def bad(line: bytes) -> Notice:
    """The notice for a damaged line, with its start in a form that is safe to print."""
    text = as_text(line).strip()[:_DETAIL_CHARACTERS]
    return Notice(Sign.BAD, "".join(c if c.isprintable() else "?" for c in text))
