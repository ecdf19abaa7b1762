"""The on-device pack: a folder of three files, and `pack.json`, which vouches for them."""

import hashlib
import json
import os
from pathlib import Path
from typing import Literal

from slopegate_models.manifests import Manifest, Pinned

FORMAT = 1
LABEL = "pack.json"
ENCODER = "encoder.onnx"
TOKENIZER = "tokenizer.json"
WORDS = "words.bin"
"""A row for each piece of the vocabulary: a float32 scale, then `WIDTH` int8 values."""
FILES = (ENCODER, TOKENIZER, WORDS)
WIDTH = 384

Reason = Literal["missing", "damaged", "format", "download", "checksum", "no_source"]


class PackError(Exception):
    def __init__(self, reason: Reason, detail: object) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason
        self.detail = str(detail)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def matches(path: Path, pinned: Pinned) -> bool:
    return path.is_file() and path.stat().st_size == pinned.size and sha256(path) == pinned.sha256


def write_label(folder: Path, source: Manifest) -> None:
    label = {
        "format": FORMAT,
        "model": source.repository,
        "revision": source.revision,
        "licence": source.licence,
        "files": {name: sha256(folder / name) for name in FILES},
    }
    (folder / LABEL).write_text(json.dumps(label, indent=2) + "\n")


def verify(folder: Path) -> str:
    """Check every byte of a pack, and return an id that changes whenever its vectors could."""
    if not os.path.exists(folder / LABEL):
        raise PackError("missing", folder)
    name = LABEL
    try:
        label = json.loads((folder / LABEL).read_bytes())
        if label["format"] != FORMAT:
            raise PackError("format", folder)
        sums = [label["files"][each] for each in FILES]
        for name, expected in zip(FILES, sums, strict=True):
            if sha256(folder / name) != expected:
                raise PackError("damaged", folder / name)
    except (OSError, ValueError, LookupError, TypeError):
        raise PackError("damaged", folder / name) from None
    return hashlib.sha256("".join(sums).encode()).hexdigest()[:16]


def install(built: Path, folder: Path) -> None:
    """Move a finished pack into place, label last, readable by the service whoever built it."""
    for name in (*FILES, LABEL):
        with (built / name).open("rb") as file:
            os.fchmod(file.fileno(), 0o644)
            os.fsync(file.fileno())
        os.replace(built / name, folder / name)
