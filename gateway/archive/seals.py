"""Raw samples lie outside the event log. Entering their digests in it puts them under its chain."""

import hashlib
import sqlite3
import zlib
from typing import Any

SEALED_KEY = "sealed"
"""The newest block of samples whose digest is in the log."""

_STEP = 100


def digest(samples_json: bytes) -> str:
    return hashlib.sha256(samples_json).hexdigest()


def unsealed(db: sqlite3.Connection, after: int) -> list[dict[str, Any]]:
    """The data of the `storage` event for each of the next blocks."""
    query = f"SELECT id, alert, samples FROM raw_samples WHERE id > ? ORDER BY id LIMIT {_STEP}"
    return [
        {"change": "sealed", "samples_of": alert, "block": block, "sha256": digest(unpacked(packed))}
        for block, alert, packed in db.execute(query, (after,))
    ]


def unpacked(packed: bytes) -> bytes:
    """A block that the disk has garbled reads as empty, and then no longer fits its seal."""
    try:
        return zlib.decompress(packed)
    except (zlib.error, TypeError):
        return b"[]"
