"""Moves files within the state folder so that a power cut leaves each one whole."""

import itertools
import os
import time
from collections.abc import Iterable
from pathlib import Path

from gateway.archive.database import archive_path

ASIDE = "set-aside"


def sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def archive_files(state_dir: Path) -> list[Path]:
    """The database with its logs, which must never meet another database."""
    return [Path(f"{archive_path(state_dir)}{end}") for end in ("", "-wal", "-shm", "-journal")]


def set_aside(state_dir: Path, why: str, paths: Iterable[Path]) -> Path:
    """Move those of the paths that exist into a new folder, which nothing ever deletes."""
    stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    names = (f"{why}-{stamp}{f'-{n}' if n > 1 else ''}" for n in itertools.count(1))
    folder = next(path for name in names if not (path := state_dir / ASIDE / name).exists())
    folder.mkdir(parents=True)
    for path in paths:
        if path.exists():
            path.rename(folder / path.name)
    sync(folder)
    return folder


def give_to_owner(state_dir: Path, path: Path) -> None:
    """What root makes in the state folder must stay open to the service."""
    if os.geteuid() == 0:
        owner = state_dir.stat()
        for each in (path, *path.rglob("*")):
            os.chown(each, owner.st_uid, owner.st_gid, follow_symlinks=False)
