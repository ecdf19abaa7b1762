"""Writes facts and notes with the real model, in processes for a test to kill.

Each line on standard input forks one writer, which spares it loading the model. A writer prints
its pid, then each fact and note once it is acknowledged. `gone` follows its death.
"""

import itertools
import os
import sys
from pathlib import Path

from gateway import config
from gateway.memory.facade import Memory


def write(settings, pack, turn):
    with Memory(settings, pack) as memory:
        assert memory.degraded is None
        os.write(1, f"{os.getpid()}\n".encode())
        for count in itertools.count():
            name = f"{turn}x{count}"
            memory.facts.set("site", name, f"value {name}")
            os.write(1, f"fact {name}\n".encode())
            memory.notes.capture(f"peg {name}", explicit=True)
            os.write(1, f"note {name}\n".encode())


def main():
    settings, pack = config.load(sys.argv[1]), Path(sys.argv[2])
    Memory(settings, pack).close()
    for line in sys.stdin:
        if os.fork() == 0:
            try:
                write(settings, pack, line.strip())
            finally:
                os._exit(1)
        os.wait()
        os.write(1, b"gone\n")


if __name__ == "__main__":
    main()
