"""Real Apptainer inside a real batch job, as an ordinary user."""

import os
import subprocess

import pytest

from tests.gateway.index import publish_image, serving
from tests.gateway.place import open_place
from tests.support.lab import apptainer_programs, rootfs

pytestmark = [pytest.mark.lab, pytest.mark.xdist_group("cluster"), pytest.mark.timeout(1200)]


@pytest.fixture
async def place(cluster, tmp_path):
    """The cached copies are in root's home, which the cluster's user cannot enter."""
    for name, source in {"apptainer": apptainer_programs().parent, "rootfs": rootfs()}.items():
        if not (cluster.folder / name).exists():
            subprocess.run(["cp", "-a", source, cluster.folder / name], check=True)
    setup = [f"export PATH={cluster.folder}/apptainer/bin:$PATH"]
    target = cluster.target | {
        "setup": setup,
        "container_options": ["--unsquash"],
        "defaults": {"image": str(cluster.folder / "rootfs")},
    }
    async with open_place(tmp_path, jobs={"target": "lab"}, targets={"lab": target}) as opened:
        yield opened


async def test_a_job_in_an_image_sees_only_its_directory(place, cluster):
    (cluster.home / "scorer.py").write_text("answers")
    source = place.run.file("uploads/rows")
    source.parent.mkdir()
    source.write_text("1,2\n")
    place.add_dataset(source)
    command = f"cat {cluster.home}/scorer.py; echo 3 >>rows; pwd; cat rows | tee out; echo $A"
    command += "; grep -c : /proc/net/dev"
    receipt = await place.job(command, datasets=["rows"], variables={"A": "a,'b"})
    assert (place.log(receipt), receipt.sandbox) == ("/job\n1,2\na,'b\n1\n", "apptainer"), place.log(receipt, "stderr")
    assert list(place.run.snapshots.entries(receipt.output)) == ["out"]


async def test_a_definition_is_built_on_the_login_node(place, cluster):
    # Without subordinate ids, fakeroot can unpack only an image whose files are all root's.
    build = ["apptainer", "-q", "build", "--mksquashfs-args", "-all-root -noI -noD -noF -noX"]
    path = {"PATH": f"{apptainer_programs()}:{os.environ['PATH']}"}
    subprocess.run([*build, cluster.folder / "base.sif", rootfs()], env=os.environ | path, check=True)
    definition = f"Bootstrap: localimage\nFrom: {cluster.folder}/base.sif\n%post\necho built >/opt/mark\n"
    definition += "rm -rf /usr/share /var/lib /usr/lib/python3* /usr/lib/*/perl*\n"  # less to compress
    snapshot = place.run.snapshots.put(None, {"own.def": definition.encode()})
    assert await place.output("cat /opt/mark", snapshot=snapshot, resources={"image": "own.def"}) == "built\n"


async def test_an_image_is_pulled_once_on_the_login_node(place, tmp_path):
    publish_image(tmp_path / "registry")
    with serving(tmp_path / "registry") as (url, _):
        image = {"image": f"{url.replace('http', 'docker')}tiny:1"}
        async with open_place(tmp_path, {"offline": False}, **place.blocks) as online:
            assert await online.output("echo /usr/bin/*", resources=image) == "/usr/bin/env\n"
    assert await place.output("echo cached", resources=image) == "cached\n"
