"""Runs the command after it on a clock that is a day behind, until the file that it is given exists."""

import sys
from pathlib import Path

from gateway.acquire.timekeeper import SystemClock
from gateway.cli.main import main

if __name__ == "__main__":
    signal_file, true_offset = Path(sys.argv[1]), SystemClock.offset
    SystemClock.synchronised = lambda self: signal_file.exists()
    SystemClock.offset = lambda self: true_offset(self) - (0 if signal_file.exists() else 86_400.25)
    sys.argv = ["slopegate", *sys.argv[sys.argv.index("--config") :]]
    main()
