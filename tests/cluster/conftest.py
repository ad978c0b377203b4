import pytest

from tests.support.slurm import open_cluster


@pytest.fixture(scope="package")
def _cluster():
    with open_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(_cluster):
    """One SLURM and one sshd serve all these tests. Each test leaves them as it found them."""
    _cluster.known |= set(_cluster.jobs())
    yield _cluster
    for program in _cluster.bin.iterdir():
        program.unlink()
    _cluster.drain()
