"""Rebuilds a point's trend from the archive."""

from gateway.archive.reader import Archive
from gateway.assessment import Assessment
from gateway.config import Config
from gateway.patrol.trend import Trend


def rebuild(archive: Archive, config: Config, point: str, now: float) -> Trend:
    trend = Trend(config.points[point])
    for record in archive.records.between(point, start=now - 86400, end=now, good_only=True):
        trend.add(record)
    return trend


def assess(config: Config, point: str, now: float) -> Assessment:
    with Archive(config.site.state_dir) as archive:
        return rebuild(archive, config, point, now).assess(now, lost=False)
