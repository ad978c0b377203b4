import httpx
import pytest

from ari_shared.config.lab import ApiSettings
from tests.support.api import TINY_LAB, Lab, served, write_lab_file


@pytest.fixture
async def lab(runtime):
    runtime.settings = runtime.settings.model_copy(update={"api": ApiSettings(requests_per_minute=10**6)})
    write_lab_file(runtime.workspace, "workflow.yaml", **TINY_LAB)
    async with served(runtime) as url, httpx.AsyncClient(base_url=url, timeout=120) as http:
        yield Lab(runtime, url, http)
