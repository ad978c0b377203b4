"""The operations as the workflow calls them, and the commands as a user does, against the real registry."""

import json

import pytest

from ari_paper.build.availability import put_availability
from ari_paper.ear.generate import generate
from ari_paper.publish.curate import curate
from ari_paper.publish.publishing import promote, publish
from ari_shared.base import files
from ari_shared.base.errors import AriError, BadInput, Blocked
from ari_shared.base.operations import Nothing
from ari_shared.bundle.clone import clone
from ari_shared.contracts.publishing import (
    CHECK_BACKENDS,
    CURATE_EAR,
    PROMOTE_EAR,
    PUBLISH_EAR,
    Curate,
    Promote,
    Publish,
)
from ari_shared.store import layout
from ari_shared.store.bundle_paths import BundlePaths
from tests.paper.studies import invented_run
from tests.support.bundles import FILES, digest_of, read_tree, registry_server, settings_with, stand_in, write_tree
from tests.support.processes import ari, clean_environment
from tests.support.system import empty_run, open_system

DIGEST = digest_of(FILES)


@pytest.fixture
def registry(tmp_path):
    with registry_server(tmp_path / "registry") as server:
        yield server


def run_with(runtime, **blocks):
    run = empty_run(runtime, **blocks)
    write_tree(run.file("ear"), FILES)
    return run


async def stages(runtime, run):
    curated = await runtime.call(CURATE_EAR, Curate(best_effort=True), run_id=run.id)
    return curated, await runtime.call(PUBLISH_EAR, Publish(best_effort=True), run_id=run.id)


async def test_without_an_ear_the_stages_are_skipped(runtime):
    run = empty_run(runtime)
    promoted = await runtime.call(PROMOTE_EAR, Promote(automatic=True), run_id=run.id)
    assert all(reply.skipped_reason for reply in (*await stages(runtime, run), promoted))


@pytest.mark.parametrize("step", ["folder._write", "generate.Layout"])
async def test_a_bundle_whose_making_failed_is_not_staged_or_cited(runtime, monkeypatch, step):
    def fail(*_, **__):
        raise OSError("it broke")

    run = invented_run(runtime)
    files.write(run.file(layout.PAPER_TEX), "\\begin{document}\n\\end{document}\n")
    generate(run)
    digest = (await stages(runtime, run))[1].record.bundle_sha256
    assert put_availability(run).injected
    with monkeypatch.context() as patch, pytest.raises(OSError, match="it broke"):
        patch.setattr(f"ari_paper.ear.{step}", fail)
        generate(run)
    with pytest.raises(BadInput, match="ari call generate_ear"):
        curate(BundlePaths(run))
    curated, published = await stages(runtime, run)
    assert "not whole" in curated.skipped_reason and published.record is None
    assert not put_availability(run).injected and digest not in run.file(layout.PAPER_TEX).read_text()
    generate(run)
    assert (await stages(runtime, run))[1].record.bundle_sha256 == digest


async def test_nothing_leaves_the_machine_unasked(runtime):
    run = run_with(runtime)
    record = (await stages(runtime, run))[1].record
    assert (record.ref, record.citable_ref) == (f"file://{run.checkpoint}/bundle.tar.gz", None)
    assert read_tree(clone(record.ref, None, runtime.settings, expect_sha256=DIGEST).dest) == FILES
    promoted = await runtime.call(PROMOTE_EAR, Promote(), run_id=run.id)
    assert (promoted.record.visibility, promoted.record.promoted_at) == ("staged", None)
    assert "nobody else can fetch" in promoted.skipped_reason


async def test_a_chosen_backend_stands_and_a_public_version_stays_on_record(tmp_path, model):
    with registry_server(tmp_path / "registry") as registry:
        access = {"registry_url": registry.url, "registry_token": registry.token("ada")}
        access["registry_public_url"] = "https://bundles.example.org/"
        async with open_system(tmp_path / "workspace", model, publishing=access) as runtime:
            run = run_with(runtime)
            assert (await stages(runtime, run))[1].record.backend == "local-tarball"
            assert (await runtime.call(CHECK_BACKENDS, Nothing(), run_id=run.id)).refusals["ari-registry"] == ""
            await runtime.call(PUBLISH_EAR, Publish(backend="ari-registry"), run_id=run.id)
            public = (await runtime.call(PROMOTE_EAR, Promote(), run_id=run.id)).record
            assert public.registry_address == "https://bundles.example.org"
            write_tree(run.file("ear"), {"more.txt": b"of an extended run"})
            second = (await stages(runtime, run))[1].record
    assert (second.backend, second.visibility, second.earlier) == ("ari-registry", "staged", [public])

    async with open_system(tmp_path / "workspace", model, publishing=access) as runtime:  # the registry is down
        assert (await stages(runtime, run))[1].record == second
        with pytest.raises(AriError, match="cannot reach registry default") as refusal:
            await runtime.call(PUBLISH_EAR, Publish(), run_id=run.id)
        assert refusal.value.code == "failed"  # which the runtime does not try again
        write_tree(run.file("ear"), {"more.txt": b"extended again"})
        kept = (await stages(runtime, run))[1].record
        assert (kept.backend, kept.earlier) == ("local-tarball", [public])
        assert (await runtime.call(CHECK_BACKENDS, Nothing(), run_id=run.id)).default == "ari-registry"


async def test_a_bundle_goes_public_by_itself_only_once_it_was_reproduced(tmp_path, model, registry):
    access = {"registry_url": registry.url, "registry_token": registry.token("ada")}
    async with open_system(tmp_path / "workspace", model, publishing=access) as runtime:
        run = run_with(runtime, publish={"backend": "ari-registry", "auto_promote": True})
        ref = (await stages(runtime, run))[1].record.citable_ref
        for verdict, tested, visibility in [
            ("not_reproduced", DIGEST, "staged"),
            ("reproduced", "0" * 64, "staged"),
            ("reproduced", DIGEST, "public"),
        ]:
            with pytest.raises(BadInput, match="HTTP 401"):
                clone(ref, None, settings_with(registry_url=registry.url))
            files.write_json(
                run.file(layout.REPRODUCIBILITY), {"verdict": verdict, "reason": "", "bundle_sha256": tested}
            )
            promoted = await runtime.call(PROMOTE_EAR, Promote(automatic=True), run_id=run.id)
            assert promoted.record.visibility == visibility
        assert (await stages(runtime, run))[1].record.promoted_at == promoted.record.promoted_at
    assert read_tree(clone(ref, None, settings_with(registry_url=registry.url), expect_sha256=DIGEST).dest) == FILES


async def test_a_failure_stops_the_paper_only_where_publishing_is_required(runtime):
    published = (await stages(runtime, run_with(runtime, publish={"backend": "ari-registry"})))[1]
    assert "no registry is configured" in published.skipped_reason
    assert published.record.backend == "local-tarball"
    with pytest.raises(BadInput, match="no registry is configured"):
        await stages(runtime, run_with(runtime, publish={"backend": "ari-registry", "required": True}))


async def test_an_earlier_bundle_does_not_stand_in_for_one_that_failed_curation(runtime):
    run = run_with(runtime)
    await stages(runtime, run)
    write_tree(run.file("ear"), {"run.sh": b"ghp_" + b"a1" * 18})
    curated, published = await stages(runtime, run)
    assert "run.sh:1" in curated.skipped_reason
    assert published.record is BundlePaths(run).read_record() is None
    assert DIGEST in BundlePaths(run).history.read_text()


async def test_a_strict_gate_that_has_not_passed_blocks_publishing(runtime):
    run = run_with(runtime, claim_gate_policy={"mode": "strict"})
    with pytest.raises(Blocked):
        await stages(runtime, run)
    assert not BundlePaths(run).tarball.exists()


def test_a_dry_run_keeps_a_real_record_and_runs_keep_their_own_tarballs(paths, tmp_path):
    curate(paths)
    real = publish(paths, settings_with(local_tarball_out=tmp_path / "out"))
    assert real.ref == f"file://{tmp_path}/out/study/bundle.tar.gz"
    assert publish(paths, settings_with(dry_run=True), "ari-registry").ref == f"ari://{DIGEST[:16]}"
    assert paths.read_record() == real


def test_promotion_sends_its_target_both_ways_and_a_failure_is_recorded(paths):
    write_tree(paths.source, {"publish.yaml": b"include: ['**']\nvisibility: unlisted"})
    curate(paths)
    artifact_id = publish(paths, settings_with(), "local-tarball").extra["tarball_sha256"][:16]
    bodies = []

    def answer(method, path, headers, body):
        bodies.append(body)
        return (200, {"id": artifact_id}) if path in ("/healthz", "/artifact") else (403, {"detail": "not yours"})

    with stand_in(answer) as server:
        settings = settings_with(registry_url=server.url, registry_token="t")
        publish(paths, settings)
        with pytest.raises(BadInput, match="not yours"):
            promote(paths, settings)
    assert server.seen[-1] == ("POST", f"/artifact/{artifact_id}/promote?target=unlisted", "Bearer t")
    assert json.loads(bodies[-1]) == {"target": "unlisted"}
    record = paths.read_record()
    assert (record.visibility, bool(record.promote_failed_at)) == ("staged", True)
    assert "not yours" in record.extra["promote_error"]


def test_the_commands_publish_an_ara_as_a_bundle_of_its_own(paths, tmp_path, registry):
    ara = {"PAPER.md": b"# A study\n"}
    paths.run.file("tree.json").unlink()  # by itself, it is the mark of ARI 0.9
    write_tree(paths.run.file("ara"), ara)
    write_tree(paths.source, {"publish.yaml": b"include: ['code/**']"})
    env = clean_environment(tmp_path, ARI_REGISTRY_URL=registry.url, ARI_REGISTRY_TOKEN=registry.token("ada"))
    assert json.loads(ari("ear", "curate", "study", "--json", env=env).stdout)["included_files"] == ["code/a.py"]
    assert "staged" in ari("ear", "publish", "study", "--artifact", "ara", env=env).stdout
    said = ari("ear", "promote", "study", "--artifact", "ara", env=env).stdout
    assert json.loads(ari("ear", "status", "study", "--json", env=env).stdout)["published"] is None
    command = said.partition("ari clone")[2].split()
    assert ari("clone", *command, "copy", env=clean_environment(tmp_path)).returncode == 0
    assert read_tree(tmp_path / "copy") == ara
