import httpx
import pytest

from tests.support.api import TINY_LAB, Lab, served, write_lab_file


@pytest.fixture
async def lab(runtime):
    write_lab_file(runtime.workspace, "workflow.yaml", **TINY_LAB)
    async with served(runtime) as url, httpx.AsyncClient(base_url=url, timeout=120) as http:
        yield Lab(runtime, url, http)
