"""What a year's chart and a month's report cost with a year stored, against a month stored.

python -m benchmarks.views [FOLDER]

It builds both archives, about 600 MB, in a temporary folder, or in FOLDER to use them again.
"""

import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import msgspec

from gateway.archive.database import archive_path, open_for_writing, transaction, write_kept
from gateway.archive.reader import Archive
from gateway.archive.rollups import DAY, ROLLED_KEY, add_to_rollups
from gateway.archive.sequence import FIRST_LIVE
from gateway.archive.writing import append_event, series_id
from gateway.config import Config, load
from gateway.events import Alert, Event
from gateway.readings import utc
from gateway.web.charts.series import PointCharts
from gateway.web.markup import fill
from gateway.web.report import period as periods
from gateway.web.report.document import Report

POINTS = ("north", "south", "east")
END = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
STORED_DAYS = {"month": 31, "year": 365}
ROUNDS = 7
TARGET = 3

# A creep of 0.5 mm a day under half a millimetre of repeatable scatter.
_A_DAY_OF_RECORDS = """
    WITH RECURSIVE steps(t) AS (SELECT :day UNION ALL SELECT t + 10 FROM steps WHERE t + 10 < :day + 86400)
    INSERT INTO records (series, time_ms, value, rejected, min, max, n, span)
    SELECT id, t * 1000, 2.5 + (:end - t) / 86400.0 * 0.0005 + (t * 7919 % 997) * 5e-7, 0, 2.49, 2.7, 250, 0
    FROM steps CROSS JOIN series
"""


def build(folder: Path, days: int) -> Config:
    folder.mkdir(parents=True, exist_ok=True)
    points = "".join(f"[points.{point}]\n" for point in POINTS)
    (folder / "config.toml").write_text(f'[site]\nid = "bench"\nstate_dir = "."\n{points}')
    if not archive_path(folder).exists():
        with closing(open_for_writing(folder)) as db:
            db.execute("PRAGMA synchronous = OFF")
            ids = [series_id(db, point, "distance") for point in POINTS]
            # The rowids that follow this rejected record are the live `seq`s.
            db.execute(
                "INSERT INTO records (seq, series, time_ms, value, rejected, span) VALUES (?, ?, 0, 0, 1, 0)",
                (FIRST_LIVE, ids[0]),
            )
            done = FIRST_LIVE
            for day in range(int(END) - days * DAY, int(END), DAY):
                with transaction(db):
                    last = db.execute(_A_DAY_OF_RECORDS, {"day": day, "end": END}).lastrowid or 0
                    add_to_rollups(db, done, last)
                    write_kept(db, ROLLED_KEY, done := last)
                    for event in _an_alert(day):
                        append_event(db, event)
    return load(folder / "config.toml")


def _an_alert(day: int) -> list[Event]:
    opened = Alert(
        id=f"bench-{day}", seq=day, time=utc(day), site="bench", point="north", kind="movement", level="blue",
        state="open", reasons=("a reason",), message="a message", change="opened", opened=utc(day),
    )  # fmt: skip
    closed = msgspec.structs.replace(
        opened, seq=day + 1, time=utc(day + 600), state="closed", change="closed"
    )
    return [
        Event(each.seq, each.time, "alert", "north", msgspec.to_builtins(each)) for each in (opened, closed)
    ]


def chart_of_the_year(config: Config) -> str:
    start, card = END - 365 * DAY, {"label": "north", "simulated": False}
    with Archive(config.site.state_dir) as archive:
        charts = PointCharts(archive, config, "north", start, END).all()
    return fill(
        "charts.html", config.voice, card=card, charts=charts, start=start, end=END, remarks=(), redraw=60
    )


def monthly_report(config: Config) -> str:
    with Archive(config.site.state_dir) as archive:
        return Report(archive, config, periods.month("last", UTC, END)).html()


def measure(folder: Path) -> bool:
    sites = {name: build(folder / name, days) for name, days in STORED_DAYS.items()}
    for name, config in sites.items():
        with Archive(config.site.state_dir) as archive:
            counts = (each.count for point in POINTS for each in archive.records.rollups(point, "distance"))
            print(f"a {name} stored: {sum(counts):,} records")
    met = True
    for view in (chart_of_the_year, monthly_report):
        costs: dict[str, list[float]] = {name: [] for name in sites}
        for _ in range(ROUNDS):
            for name, config in sites.items():
                before = time.process_time()
                view(config)
                costs[name].append(time.process_time() - before)
        month, year = median(costs["month"]), median(costs["year"])
        met &= year <= TARGET * month
        print(
            f"{view.__name__}: {month * 1000:.0f} ms of CPU with a month stored,"
            f" {year * 1000:.0f} ms with a year: {year / month:.2f} times (target: at most {TARGET})"
        )
    return met


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if measure(Path(sys.argv[1] if len(sys.argv) > 1 else scratch)) else 1)
