import itertools
from contextlib import ExitStack, closing

import psycopg
import pytest

from gateway.collector.schema import migrate
from tests.support.postgres import Collector, Postgres


@pytest.fixture(scope="package")
def postgres():
    with closing(Postgres()) as postgres:
        yield postgres.start()


@pytest.fixture
def dsn(postgres):
    return postgres.new_database()


@pytest.fixture
def db(dsn):
    with psycopg.connect(dsn, autocommit=True) as db:
        migrate(db)
        yield db


@pytest.fixture
def collector(tmp_path):
    """Makes collectors, and ends them with the test."""
    numbers = itertools.count()
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(
            closing(Collector(tmp_path / f"collector{next(numbers)}.log", *arguments))
        )
