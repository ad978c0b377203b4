"""GitHub and Zenodo, against stand-ins on this machine."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ari_paper.publish.curate import curate
from ari_paper.publish.publishing import promote, publish
from ari_shared.base.errors import AriError, BadInput
from ari_shared.bundle.clone import clone
from ari_shared.store.bundle_paths import BundlePaths
from ari_shared.store.workspace import Workspace
from tests.support.bundles import FILES, digest_of, read_tree, settings_with, stand_in, write_tree

DIGEST = digest_of(FILES)


def curated(paths, policy):
    write_tree(paths.source, {"publish.yaml": f"include: ['**']\n{policy}".encode()})
    curate(paths)


class Zenodo:
    def __init__(self):
        self.deposits, self.files, self.faults, self.url = [], {}, [], None

    def __call__(self, method, path, headers, body):
        deposit = self.deposits[-1] if self.deposits else {}
        owner = headers.get("Authorization") == "Bearer z"
        public = deposit.get("submitted") and deposit["metadata"]["access_right"] == "open"
        listing = [{"key": name, "links": {"self": f"{self.url}/files/{name}"}} for name in sorted(self.files)[::-1]]
        match method, path.split("/")[1:]:
            case "GET", ["records", "7"]:
                return (200, {"files": listing if public else []}) if deposit["submitted"] else (404, {})
            case "GET", ["files", name] if owner or public:
                return 200, self.files[name]
            case _ if not owner:
                return 401, {"message": "bad token"}
            case "POST", ["deposit", "depositions"]:
                metadata = json.loads(body)["metadata"] | {"prereserve_doi": {"doi": "10.5281/zenodo.7"}}
                links = {"bucket": f"{self.url}/files"}
                self.deposits.append({"id": 7, "links": links, "metadata": metadata, "submitted": False})
            case "PUT", ["files", _] if self.faults:
                return self.faults.pop(0), b"", {"X-RateLimit-Reset": 0}
            case "PUT", ["files", name]:
                self.files[name] = body
                return 201, {"checksum": f"md5:{hashlib.md5(body).hexdigest()}"}
            case "PUT", _ if deposit.get("state") == "done":
                return 409, {"message": "published"}
            case "PUT", _:
                deposit["metadata"] = json.loads(body)["metadata"]
            case "POST", [*_, "actions", "edit"]:
                deposit["state"] = "inprogress"
            case "POST", [*_, "actions", "publish"]:
                deposit |= {"submitted": True, "state": "done", "doi": "10.5281/zenodo.7"}
        return 200, self.deposits[-1] | {"files": listing}, {"Retry-After": 60}


def test_zenodo_from_a_failed_upload_to_an_open_record(paths, tmp_path):
    curated(paths, "backend: zenodo\nvisibility: embargoed-until:2999-01-01\nlicense: MIT")
    zenodo = Zenodo()
    zenodo.faults = [500, 429]
    with stand_in(zenodo) as server:
        zenodo.url = server.url
        owner, reader = settings_with(zenodo_url=server.url, zenodo_token="z"), settings_with(zenodo_url=server.url)
        with pytest.raises(AriError, match="HTTP 500"):
            publish(paths, owner)
        record = publish(paths, owner)
        (deposit,) = zenodo.deposits
        assert (record.ref, record.citable_ref) == ("doi:zenodo/draft/7", "doi:10.5281/zenodo.7")
        assert not deposit["submitted"]
        assert clone(record.ref, tmp_path / "draft", owner).bundle_sha256 == DIGEST

        assert promote(paths, owner).ref == record.citable_ref
        assert deposit["metadata"]["embargo_date"] == "2999-01-01"
        with pytest.raises(BadInput, match="restricted or embargoed"):
            clone(record.citable_ref, None, reader)
        promote(paths, owner, "public")
        assert read_tree(clone(record.citable_ref, None, reader, expect_sha256=DIGEST).dest) == FILES


def test_zenodo_is_told_no_licence_but_the_users(paths):
    curated(paths, "backend: zenodo\nvisibility: public")
    zenodo = Zenodo()
    with stand_in(zenodo) as server:
        zenodo.url, owner = server.url, settings_with(zenodo_url=server.url, zenodo_token="z")
        publish(paths, owner)
        (deposit,) = zenodo.deposits
        assert "license" not in deposit["metadata"] and deposit["metadata"]["access_right"] == "restricted"
        with pytest.raises(BadInput, match="you have named none"):
            promote(paths, owner)
        assert not deposit["submitted"]
        curated(paths, "backend: zenodo\nlicense: Apache-2.0")
        promote(paths, owner)
        assert deposit["submitted"] and deposit["metadata"]["license"] == "Apache-2.0"


def test_a_sandbox_deposit_never_has_a_production_doi(paths):
    curated(paths, "backend: zenodo\nlicense: MIT")
    zenodo = Zenodo()
    with stand_in(zenodo) as server:
        zenodo.url, owner = server.url, settings_with(zenodo_url=server.url, zenodo_token="z", zenodo_sandbox=True)
        staged = publish(paths, owner)
        assert staged.ref == staged.citable_ref == "doi:10.5072/zenodo.7"
        assert clone(staged.ref, None, owner).bundle_sha256 == DIGEST
        assert "5281" not in promote(paths, owner).model_dump_json()
    paths.record.write_text(paths.record.read_text().replace("5072", "5281"))  # as 1.0.0 stored it
    assert paths.read_record().citable_ref == "doi:10.5072/zenodo.7"


def test_a_copied_checkpoint_names_its_own_bundle(paths, tmp_path):
    curate(paths)
    publish(paths, settings_with())
    copy = BundlePaths(Workspace.at(tmp_path / "elsewhere").run("study"))
    shutil.copytree(paths.run.checkpoint, copy.run.checkpoint)
    assert promote(copy, settings_with()).ref == f"file://{copy.tarball}"


@pytest.fixture
def github(tmp_path, monkeypatch):
    """A site that has no downloads, so that a clone falls back on git, which is sent to the stand-in's folder."""
    home = tmp_path / "github"
    script = f'#!/bin/sh\nexec "{sys.executable}" -S "{Path(__file__).with_name("stand_in_gh.py")}" "$@"\n'
    write_tree(home, {"state.json": b"{}", "gh": script.encode()})
    (home / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    monkeypatch.setenv("GH_STAND_IN", str(home))
    with stand_in(lambda *_: (404, {})) as site:
        subprocess.run(["git", "config", "--global", f"url.file://{home}/.insteadOf", f"{site.url}/"], check=True)
        site.state = home / "state.json"
        site.access = {"gh_repo": "lab/study", "github_url": site.url, "github_raw_url": site.url}
        yield site


def test_a_commit_is_private_until_promoted_and_its_ref_is_pinned(paths, github, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "users.git"))  # as in a hook
    curated(paths, "backend: gh")
    settings = settings_with(**github.access)
    first = publish(paths, settings)
    assert json.loads(github.state.read_text())["repo"]["isPrivate"]
    write_tree(paths.source, {"later.txt": b""})
    curate(paths)
    assert publish(paths, settings).ref != first.ref
    assert read_tree(clone(first.ref, None, settings, expect_sha256=DIGEST).dest) == FILES
    assert not (tmp_path / "users.git").exists()

    with pytest.raises(BadInput, match="an earlier bundle"):
        promote(paths, settings)
    assert json.loads(github.state.read_text())["repo"]["isPrivate"]


@pytest.mark.parametrize("mode", ["commit", "releases"])
def test_promoting_leaves_the_users_own_repository_private(paths, github, tmp_path, mode):
    write_tree(tmp_path / "own", {"README.md": b"Unpublished plans"})
    script = "gh repo create lab/study --private && git init -q -b main && git add . && git commit -qm a && git push $0"
    identity = {f"GIT_{who}_{what}": "a" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    bare = github.state.with_name("lab") / "study.git"
    subprocess.run(["bash", "-c", f"{script} main", bare], cwd=tmp_path / "own", env=os.environ | identity, check=True)
    curated(paths, "backend: gh")
    settings = settings_with(**github.access, gh_mode=mode)
    publish(paths, settings)
    before = github.state.read_text()
    with pytest.raises(BadInput, match="did not create it"):
        promote(paths, settings)
    assert github.state.read_text() == before
    assert subprocess.check_output(["git", "-C", bare, "show", "main:README.md"]) == b"Unpublished plans"
    github.state.write_text(before.replace('"isPrivate": true', '"isPrivate": false'))
    assert promote(paths, settings).visibility == "public"


def test_a_repository_made_for_the_bundle_goes_public_with_it(paths, github):
    curated(paths, "backend: gh")
    settings = settings_with(**github.access)
    publish(paths, settings)
    before = github.state.read_text()
    github.state.write_text(json.dumps(json.loads(before) | {"closed_issues": 1}))
    with pytest.raises(BadInput, match="it has issues"):
        promote(paths, settings)
    github.state.write_text(before)
    promote(paths, settings)
    assert not json.loads(github.state.read_text())["repo"]["isPrivate"]
    write_tree(paths.source, {"last.txt": b""})
    curate(paths)
    with pytest.raises(BadInput, match="is public, so a commit would not be staged"):
        publish(paths, settings)


def test_a_release_stays_a_draft_through_its_embargo(paths, github):
    curated(paths, "backend: gh\nvisibility: embargoed-until:2999-01-01")
    settings, tag = settings_with(**github.access, gh_mode="releases"), f"v{DIGEST[:8]}"
    assert publish(paths, settings).ref == f"gh:lab/study@{tag}"
    with pytest.raises(BadInput, match="stays private"):
        promote(paths, settings)
    assert json.loads(github.state.read_text())[tag] == {"isDraft": True, "asset": "bundle.tar.gz"}
    promote(paths, settings, "public")
    assert not json.loads(github.state.read_text())[tag]["isDraft"]
