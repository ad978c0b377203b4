import shutil

import pytest

from tests.support.processes import ROOT


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """What a lab is built from, copied so that no secret is written into the repository."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("k8s", "scripts", "deploy", "cli", "shared", "services"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("secrets", "__pycache__"))
    for name in ("compose.yaml", "Dockerfile", ".dockerignore", "pyproject.toml", "uv.lock", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder
