"""The long chaos run. It stops at the first lost record, missed red or invented alert.

python -m benchmarks.chaos [--faults 1100] [--seed 1]
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.chaos import FAULTS, Chaos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=1100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Chaos(Path(folder), options.seed)) as chaos:
        while (done := sum(chaos.counts[fault] for fault in FAULTS)) < options.faults:
            print(f"{done} faults", end="\r", flush=True)
            chaos.play(1)
        chaos.judge_records()
    print(f"{done} faults: no committed record lost, no red missed, none invented")
    for name, count in sorted(chaos.counts.items()):
        print(f"  {name:<14}{count:>8,}")


if __name__ == "__main__":
    main()
