"""The trend patrol of one point: records and a time in, an assessment out."""

from gateway.patrol.trend.engine import POSITION, QUANTITIES, Trend
from gateway.patrol.trend.history import LONGEST_MEMORY
from gateway.patrol.trend.track import Anchor

__all__ = ["LONGEST_MEMORY", "POSITION", "QUANTITIES", "Anchor", "Trend"]
