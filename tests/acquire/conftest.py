import pytest

from tests.acquire.rig import Rig


@pytest.fixture
def rig():
    rig = Rig()
    yield rig
    rig.boards.stop()
