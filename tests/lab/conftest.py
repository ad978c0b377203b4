import shutil

import pytest

from tests.support.processes import ROOT


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """The deployment's files, copied so that no secret is written into the repository."""
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copytree(ROOT / "k8s", folder / "k8s", ignore=shutil.ignore_patterns("secrets"))
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    shutil.copy(ROOT / "compose.yaml", folder)
    return folder
