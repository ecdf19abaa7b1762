"""Simulated boards that speak the real bytes."""
