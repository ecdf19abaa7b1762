"""Where the memory and the model pack are kept."""

import os
from pathlib import Path


def memory_dir(state_dir: Path) -> Path:
    return state_dir / "memory"


def model_dir(state_dir: Path) -> Path:
    return Path(os.environ.get("SLOPEGATE_MODEL_DIR") or state_dir / "model")
