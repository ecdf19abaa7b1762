"""Simulated boards on ptys. They speak the real bytes, so the real daemon cannot tell."""

from gateway.simulator.board import FIRMWARE, SimulatedBoard, Truth
from gateway.simulator.scenarios import Scenario, Scene

__all__ = ["FIRMWARE", "Scenario", "Scene", "SimulatedBoard", "Truth"]
