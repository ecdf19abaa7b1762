"""The trend patrol of one point: records and a time in, an assessment out."""

from gateway.patrol.trend.engine import Trend

__all__ = ["Trend"]
