import asyncio
import os
import stat

import pytest

from ari_gateway.attempt import Folder
from ari_gateway.containers.pod import job_manifest, name_for
from ari_gateway.launch import Launch
from ari_gateway.targets import find_site
from ari_shared.base.errors import BadInput, MachineFailed
from ari_shared.base.locks import locked
from ari_shared.contracts.checks import CHECK_JOBS, CheckSetup
from ari_shared.contracts.jobs import PREPARE_ENVIRONMENT, RUN_SERIES, EnvironmentRequest, JobRequest, SeriesRequest
from ari_shared.store.waits import why_waiting
from ari_shared.store.workspace import digest, job_id
from tests.gateway.behaviour import KEY, ConfinesJobs, RunsJobs, SharesTheMachine
from tests.gateway.index import publish, publish_image, serving
from tests.gateway.killed import DiesWithTheGateway
from tests.gateway.place import Sleeper, open_place
from tests.lab.cluster import NAMESPACE, NODE_NAME, one_node, save_images
from tests.support import lab
from tests.support.processes import eventually

pytestmark = pytest.mark.lab
JOBS, PODS = f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs", f"/api/v1/namespaces/{NAMESPACE}/pods"
POLICIES = f"/apis/networking.k8s.io/v1/namespaces/{NAMESPACE}/networkpolicies"


@pytest.fixture(scope="module")
def docker():
    with lab.docker_daemon() as daemon:
        yield daemon


@pytest.fixture(scope="module")
def api(docker, tmp_path_factory):
    with one_node() as cluster:
        cluster.load(save_images(docker, tmp_path_factory.mktemp("images") / "images.tar", lab.BASE_IMAGE))
        yield cluster


class InAnImage:
    async def test_the_image_is_read_only_and_is_not_this_machine(self, place):
        assert await place.output("touch /etc/x || echo fixed; command -v cc || echo bare") == "fixed\nbare\n"

    async def test_an_environment_is_made_by_the_images_own_python(self, place):
        environment = await place.call(PREPARE_ENVIRONMENT, EnvironmentRequest(requirements=[]))
        said = await place.output("cd $PYTHONUSERBASE; ls -d site lib/python*/*", environment=environment.id)
        assert said == "lib/python3.11/site-packages\nsite\n"


class TestDocker(RunsJobs, ConfinesJobs, SharesTheMachine, DiesWithTheGateway, InAnImage):
    @pytest.fixture
    async def place(self, docker, tmp_path):
        container = {"image": lab.BASE_IMAGE, "mode": "docker"}
        async with open_place(tmp_path, {"gateway": {"docker_host": docker.url}}, container=container) as opened:
            yield opened

    async def test_a_job_is_unprivileged_and_leaves_no_container(self, place, docker):
        before = docker.run("ps", "-aq").stdout
        receipt = await place.job("id -u")
        assert (place.log(receipt), receipt.executor) == ("65534\n", "docker")
        assert docker.run("ps", "-aq").stdout == before

    async def test_a_missing_image_is_not_pulled_offline(self, place):
        with pytest.raises(BadInput, match="docker pull local/none"):
            await place.job("true", resources={"image": "local/none"})

    async def test_siblings_are_started_from_the_hosts_path(self, docker, tmp_path):
        (tmp_path / "on-host").symlink_to(tmp_path / "workspace")
        gateway = {"executor": "docker", "image": lab.BASE_IMAGE, "host_workspace": tmp_path / "on-host"}
        async with open_place(tmp_path, {"gateway": gateway | {"docker_host": docker.url}}) as place:
            assert (await place.job("touch made", purpose="paper")).executor == "docker"
            (tmp_path / "on-host").unlink()
            with pytest.raises(BadInput, match="on-host"):
                await place.job("true")


class TestApptainer(RunsJobs, ConfinesJobs, SharesTheMachine, DiesWithTheGateway, InAnImage):
    def open(self, folder, offline=True, **gateway):
        gateway["search_path"] = f"{lab.apptainer_programs()}:{os.environ['PATH']}"
        blocks = {"jobs": {"target": "apptainer"}, "container": {"image": str(lab.rootfs())}}
        return open_place(folder, {"gateway": gateway, "offline": offline}, **blocks)

    @pytest.fixture
    async def place(self, tmp_path):
        async with self.open(tmp_path) as opened:
            yield opened

    async def test_a_definition_is_built_once_and_cannot_read_the_machine(self, place, tmp_path):
        (tmp_path / ".env").write_text(KEY)
        definition = (
            f"Bootstrap: localimage\nFrom: {lab.base_sif()}\n%setup\ncat {tmp_path}/.env > $APPTAINER_ROOTFS/got || :\n"
            "%files\nnote /note\n%post\nid -u >> /note\nrm -rf /usr/share /var/lib /usr/lib/python3* /usr/lib/*/perl*\n"
        )
        snapshot = place.run.snapshots.put(None, {"env.def": definition.encode(), "note": b"built by "})
        fields = {"snapshot": snapshot, "resources": {"image": "env.def"}}
        assert await place.output("cat /note /got", **fields) == "built by 0\n"
        (image,) = place.runtime.workspace.cache("images").glob("*.sif")
        made = image.stat().st_mtime_ns
        await place.output("true", **fields)
        assert image.stat().st_mtime_ns == made

    @pytest.mark.parametrize(
        ("image", "complaint"),
        [
            ("/etc", "not an image that a job may name"),
            ("oci:///x", "not the name"),
            ("local/x", "pulling is turned off"),
        ],
    )
    async def test_a_job_cannot_name_just_any_image(self, place, image, complaint):
        with pytest.raises(BadInput, match=complaint):
            await place.job("true", resources={"image": image})

    async def test_an_image_is_pulled_once(self, tmp_path):
        publish_image(tmp_path / "registry")
        with serving(tmp_path / "registry") as (url, _):
            image = {"image": f"{url.replace('http', 'docker')}tiny:1"}
            async with self.open(tmp_path, offline=False) as place:
                assert await place.output("echo /usr/bin/*", resources=image) == "/usr/bin/env\n"
        async with self.open(tmp_path) as offline:
            assert await offline.output("echo cached", resources=image) == "cached\n"

    async def test_requirements_are_installed_in_the_image(self, tmp_path):
        publish(tmp_path / "index", "1.0")
        with serving(tmp_path / "index") as (url, _):
            async with self.open(tmp_path, offline=False, pip_index=url) as place:
                environment = await place.call(PREPARE_ENVIRONMENT, EnvironmentRequest(requirements=["tiny-lib"]))
                assert await place.output("tiny", environment=environment.id) == "tiny 1.0\n"


class TestKubernetes(RunsJobs, ConfinesJobs, InAnImage):
    @pytest.fixture
    async def place(self, api, tmp_path):
        spec = {"podSelector": {"matchLabels": {"ari/network": "none"}}, "policyTypes": ["Ingress", "Egress"]}
        api.http.post(POLICIES, json={"metadata": {"name": "offline-jobs"}, "spec": spec}).raise_for_status()
        claim = f"claim-{digest(str(tmp_path))}"
        api.volume(claim, tmp_path / "workspace")
        wanted = {"volumeName": claim, "accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
        api.apply("PersistentVolumeClaim", claim, spec=wanted)
        access = {"api": api.url, "account_folder": api.account_folder, "claim": claim, "pull_secrets": "a,b"}
        gateway = {"executor": "kubernetes", "image": lab.BASE_IMAGE, "kubernetes": access}
        async with open_place(tmp_path, {"gateway": gateway}) as opened:
            yield opened
        api.http.delete(POLICIES)

    async def test_a_series_stays_alone_on_one_node_and_leaves_no_job(self, place, api):
        jobs = [JobRequest(command="true"), JobRequest(command="until [ -e go ]; do sleep 0.1; done")]
        series = asyncio.create_task(place.call(RUN_SERIES, SeriesRequest(jobs=jobs)))
        await eventually(lambda: list(place.run.checkpoint.glob("jobs/*/receipt.json")))
        (spec,) = await eventually(
            lambda: [pod["spec"] for pod in api.items("pods") if "nodeAffinity" in pod["spec"].get("affinity", {})]
        )
        assert "podAntiAffinity" in spec["affinity"] and spec["imagePullSecrets"] == [{"name": "a"}, {"name": "b"}]
        (directory,) = place.run.scratch.glob("*/job")
        assert directory.parent.stat().st_mode & stat.S_IXOTH  # where NFS makes nobody of the kubelet
        (directory / "go").touch()
        assert [receipt.nodelist for receipt in (await series).receipts] == [NODE_NAME] * 2
        assert api.http.get(JOBS).json()["items"] == []

    async def test_a_job_and_its_receipt_know_its_quota_and_its_time(self, place):
        receipt = await place.job("nproc; sleep 0.3")
        assert (place.log(receipt), receipt.request.resources.cpus, receipt.hardware.cpu_quota) == ("1\n", 1, 1)
        assert receipt.seconds >= 0.3 and receipt.seconds % 1

    @pytest.mark.parametrize("size", [{"cpus": 4096}, {"memory_mb": 10**9}, {"gpus": 2}])
    async def test_a_job_that_no_node_could_hold_is_refused(self, place, size):
        with pytest.raises(BadInput, match="no node can ever hold"):
            await place.job("true", resources=size)

    @pytest.mark.parametrize(
        ("close", "reopen", "reason"),
        [
            (f"cordon {NODE_NAME}", f"uncordon {NODE_NAME}", "unschedulable"),
            ("create quota full --hard=pods=0", "delete quota full", "exceeded quota"),
            ("create quota full --hard=count/jobs.batch=0", "delete quota full", "exceeded quota"),
        ],
    )
    async def test_a_job_that_must_wait_says_why_and_then_runs(self, place, api, close, reopen, reason):
        api.must(*close.split())
        job = asyncio.create_task(place.output("echo ran"))
        try:
            await eventually(lambda: job.done() or reason in why_waiting(place.run))
            assert not job.done()
        finally:
            api.must(*reopen.split())
        assert (await job, why_waiting(place.run)) == ("ran\n", "")

    async def test_a_killed_gateways_attempt_is_deleted_but_not_a_live_ones(self, place, api):
        dead, live = (place.run.scratch / f"{job_id(place.run, 'same')}.{name}" for name in ("dead", "live"))
        site = find_site(place.runtime.defaults, place.runtime.settings.gateway, None)
        for folder in (dead, live):
            launch = Launch(site, Folder(folder), "true", 60)
            for part in (launch.folder.directory, launch.folder.temporary):
                part.mkdir(parents=True)
            for log in (launch.folder.stdout, launch.folder.stderr):
                log.touch()
            settings = place.runtime.settings.gateway.kubernetes
            manifest = job_manifest(launch, lab.BASE_IMAGE, place.runtime.workspace.root, settings)
            api.http.post(JOBS, json=manifest).raise_for_status()
        async with locked(live / "in-use.lock"):
            await place.output("true", task_id="same")
        assert [job["metadata"]["name"] for job in api.http.get(JOBS).json()["items"]] == [name_for(live)]
        api.http.delete(JOBS, params={"propagationPolicy": "Background"})

    async def test_a_job_whose_pod_is_deleted_runs_again(self, place, api):
        sleeper = Sleeper()
        job = asyncio.create_task(place.job(f"{sleeper} & until [ -e go ]; do sleep 0.1; done; echo whole"))
        await eventually(sleeper.count)
        (first,) = place.run.scratch.glob("*/job")
        api.http.delete(PODS, params={"gracePeriodSeconds": 0})
        (second,) = await eventually(lambda: set(place.run.scratch.glob("*/job")) - {first})
        (second / "go").touch()
        assert place.log(await job) == "whole\n"

    async def test_without_a_network_policy_no_job_starts(self, place, api):
        api.http.delete(POLICIES)
        (check,) = (await place.call(CHECK_JOBS, CheckSetup(config=place.runtime.defaults))).checks
        assert check.status == "failed" and "NetworkPolicy" in check.remedy

    async def test_no_job_starts_once_the_network_policy_is_gone(self, place, api):
        await place.output("true")
        api.http.delete(POLICIES)
        with pytest.raises(MachineFailed, match="NetworkPolicy"):
            await place.job("true")
