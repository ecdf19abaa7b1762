"""Measurements that are run by hand; docs/performance.md holds the figures."""
