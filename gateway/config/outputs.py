"""`[outputs.NAME]`: sirens and lamps."""

from collections.abc import Collection

from gateway.config.boards import Board
from gateway.config.schema import Section


class Output(Section, frozen=True, kw_only=True):
    pass


def check_outputs(outputs: dict[str, Output], boards: dict[str, Board], points: Collection[str]) -> None:
    """Raise ConfigError for an output whose board or point does not fit."""
