import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from ari_shared.model import facts
from tests.scripted import research
from tests.scripted.server import ScriptedModel
from tests.support.forks import no_flush
from tests.support.processes import clean_environment, nats_server
from tests.support.system import open_system

gc.set_threshold(
    100_000
)  # as `ari` does: the libraries hold a million objects, and each full collection reads them all
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
research.reads_the_clock = False
os.fsync = no_flush
SLOWEST_FIRST = (
    "cluster", "browser", "faults", "e2e", "search", "cli", "api", "artifacts", "repositories", "paper", "gateway",
    "storage", "shared", "judge",
)  # fmt: skip


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A module stays on one worker, so that its costly fixtures are built once. Slow ones start first."""
    items.sort(key=lambda item: [item.path.parent.name != folder for folder in SLOWEST_FIRST])
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.module.__name__))


@pytest.fixture(autouse=True)
def _forget_what_models_refused():
    """It is remembered by address, and a later test's model may get the same port."""
    yield
    facts._facts.cache_clear()


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
async def runtime(tmp_path, model):
    async with open_system(tmp_path / "workspace", model) as opened:
        yield opened


@pytest.fixture
def env(tmp_path, model):
    """The environment of an `ari` process that uses the scripted model and works in `tmp_path`."""
    return clean_environment(tmp_path, model)


@pytest.fixture
def nats_url(tmp_path):
    with nats_server(tmp_path / "jetstream") as url:
        yield url
