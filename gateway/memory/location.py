"""Where the memory and the model pack are kept."""

import os
from pathlib import Path

from slopegate_models import pack

INDEX_SUFFIX = ".index"


def memory_dir(state_dir: Path) -> Path:
    return state_dir / "memory"


def model_dir(state_dir: Path) -> Path:
    return Path(os.environ.get("SLOPEGATE_MODEL_DIR") or state_dir / "model")


def pack_stamp(folder: Path) -> tuple[tuple[int, int], ...]:
    """Changes whenever a file of the pack does."""
    try:
        states = [(folder / name).stat() for name in (pack.LABEL, *pack.FILES)]
    except OSError:
        return ()
    return tuple((state.st_size, state.st_mtime_ns) for state in states)
