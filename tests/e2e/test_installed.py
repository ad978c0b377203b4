"""The built wheel holds everything that the checkout does, so it runs away from it."""

import subprocess
import zipfile

from tests.support.processes import ROOT, program


def test_the_wheel_ships_every_file_of_every_package(tmp_path):
    uv = ROOT / ".tools" / "bin" / "uv"
    subprocess.run([uv if uv.exists() else program("uv"), "build", "-q", "--wheel", "-o", tmp_path, ROOT], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    packages = [ROOT / "cli/ari", ROOT / "shared/ari_shared", *ROOT.glob("services/*/ari_*")]
    wanted = {
        str(path.relative_to(package.parent))
        for package in packages
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert wanted - set(zipfile.ZipFile(wheel).namelist()) == set()
