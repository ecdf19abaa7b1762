from contextlib import ExitStack
from itertools import count

import pytest

from gateway.simulator import SimulatedBoard


@pytest.fixture
def simulate(tmp_path):
    """Starts simulated boards that measure and answer quickly."""
    numbers = count()
    with ExitStack() as stack:

        def start(protocol, scenario=None, **options):
            link = tmp_path / f"tty{next(numbers)}"
            return stack.enter_context(
                SimulatedBoard(protocol, link, scenario, period=0.05, pace=0.05, **options)
            )

        yield start
