from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from tests.support.broker import Broker
from tests.support.site import Site
from tests.support.wire import Wire

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None,
    suppress_health_check=[HealthCheck.too_slow],
)  # fmt: skip
settings.load_profile("seeded")


@pytest.fixture
def broker(tmp_path):
    with closing(Broker(tmp_path / "broker")) as broker:
        yield broker.start()


@pytest.fixture
def site(tmp_path):
    with closing(Site(tmp_path / "site")) as site:
        yield site


@pytest.fixture
def wire(tmp_path):
    with closing(Wire(tmp_path / "tty")) as wire:
        yield wire.plug()
