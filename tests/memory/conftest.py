import pytest

from gateway.memory.facade import Memory
from tests.support.model import pack_dir

POINTS = '[points.north]\nnames = ["北坡", "north slope"]\n[points.south]\nnames = ["南坡", "south slope"]'


@pytest.fixture
def config(site):
    return site.configure(POINTS).config


@pytest.fixture
def memory(config):
    with Memory(config, pack_dir()) as memory:
        yield memory


@pytest.fixture
def plain(config, tmp_path):
    """A memory with no model, for what does not depend on one."""
    with Memory(config, tmp_path / "no-model") as memory:
        yield memory


def texts(hits):
    return [hit.item.text for hit in hits]


def on_disk(memory):
    return b"".join(path.read_bytes() for path in memory.folder.iterdir() if path.is_file())
