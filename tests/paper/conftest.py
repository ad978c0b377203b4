import pytest

from tests.paper.studies import invented_run, laid_out, on_disk


@pytest.fixture(scope="session")
def layout(tmp_path_factory):
    return laid_out(invented_run(on_disk(tmp_path_factory.mktemp("paper"))))
