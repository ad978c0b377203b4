"""The `gh` backend. Staged is a commit in a private repository, or a draft release."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ari_paper.publish.backend import Destination, Parcel, Placed
from ari_shared.base import files
from ari_shared.base.errors import AriError, BadInput
from ari_shared.base.git import git_environment
from ari_shared.base.text import one_line
from ari_shared.bundle.web import check_reachable
from ari_shared.config.visibility import in_effect
from ari_shared.contracts.publishing import PublishRecord
from ari_shared.store.workspace import digest

_TIMEOUT = 3600
_MAX_COMMITTED_BYTES, _MAX_ASSET_BYTES = 100 * 2**20, 2 * 2**30
# gh lends git its login. The identity is for a machine where git has none.
_GIT = ("git", "-c", "credential.helper=!gh auth git-credential")
_NO_IDENTITY = ("-c", "user.name=ARI", "-c", "user.email=ari@localhost")


class GitHub(Destination):
    def require_ready(self) -> None:
        self._repo()
        self._check_ready()

    def rehearse(self, parcel: Parcel) -> Placed:
        if self.settings.publishing.gh_mode == "commit":
            return Placed(f"gh:{self._repo()}", {"gh_mode": "commit"})
        tag = f"v{parcel.manifest.bundle_sha256[:8]}"
        return Placed(f"gh:{self._repo()}@{tag}", {"gh_mode": "releases", "tag": tag})

    def stage(self, parcel: Parcel) -> Placed:
        repo, planned, earlier = self._repo(), self.rehearse(parcel), parcel.earlier
        if earlier and _repo_of(earlier) == repo and earlier.extra.get("gh_mode") == planned.extra["gh_mode"]:
            return Placed(earlier.ref, earlier.extra, earlier.visibility)
        if parcel.tarball.stat().st_size >= _MAX_ASSET_BYTES:
            raise BadInput("GitHub takes no file of 2 GiB or more; use the zenodo or ari-registry backend")
        self._check_ready()
        if (found := _view("repo", "view", repo, "--json", "isPrivate")) is None:
            _run("gh", "repo", "create", repo, "--private", "--add-readme")  # a release needs a commit to tag
            files.write_json(self._creation(repo), {"version": 1, "repo": repo})
            found = {"isPrivate": True}
        if tag := planned.extra.get("tag"):
            return Placed(planned.ref, planned.extra, self._release(repo, tag, parcel, private=found["isPrivate"]))
        if not found["isPrivate"]:
            raise BadInput(
                f"{repo} is public, so a commit would not be staged; "
                "use a new or private repository, or ARI_GH_MODE=releases, which stages a draft"
            )
        commit = self._commit(repo, parcel)
        return Placed(f"gh:{repo}@{commit}", planned.extra | {"commit": commit})

    def promote(self, record: PublishRecord, target: str) -> Placed:
        if in_effect(target) != "public":
            raise BadInput(f"GitHub cannot make a bundle {target}; it stays private until you promote it to public")
        self._check_ready()
        repo = _repo_of(record)
        private = (_view("repo", "view", repo, "--json", "isPrivate") or {}).get("isPrivate", True)
        if private and (reason := self._why_not_ours_to_open(repo, record)):
            raise BadInput(
                f"{repo} is private, and {reason}. Promoting would make all of it public, so nothing was changed. "
                "Publish to a new repository (ARI_GH_REPO), or make this one public yourself and promote again"
            )
        if tag := record.extra.get("tag"):
            _run("gh", "release", "edit", tag, "--repo", repo, "--draft=false")
        edit = ("gh", "repo", "edit", repo, "--visibility", "public")
        if private:
            consent = "--accept-visibility-change-consequences"  # newer versions of gh need it, older ones refuse it
            _run(*edit, *([consent] if consent in _run("gh", "repo", "edit", "--help") else []))
        return Placed(record.ref, {}, "public")

    def _creation(self, repo: str) -> Path:
        """It exists if this run made the repository."""
        return self.paths.run.records("github") / f"{digest(repo)}.json"

    def _why_not_ours_to_open(self, repo: str, record: PublishRecord) -> str:
        """Empty if it holds this bundle and nothing else, on any branch or in its history."""
        if not self._creation(repo).exists():
            return "this run did not create it"
        # This lists pull requests too. `gh repo view` counts only what is still open.
        if _run("gh", "api", f"repos/{repo}/issues?state=all&per_page=1", "--jq", "length") != "0":
            return "it has issues or pull requests"
        with tempfile.TemporaryDirectory() as scratch:
            clone = Path(scratch, "repo")
            _run("gh", "repo", "clone", repo, str(clone), "--", "--mirror")
            if tags := set(_run("git", "tag", folder=clone).split()) - {record.extra.get("tag")}:
                return f"it has the tag {min(tags)}"
            others = set(_run("git", "rev-list", "--all", folder=clone).split()) - {record.extra.get("commit")}
            if len(others) == 1 and _is_first_readme(min(others), clone):
                return ""
        return "it has other commits than this bundle's, such as an earlier bundle" if others else ""

    def _repo(self) -> str:
        if self.policy.visibility in ("unlisted", "private-token"):
            raise BadInput(f"GitHub has no visibility {self.policy.visibility}; use the ari-registry backend for that")
        if not self.settings.publishing.gh_repo:
            raise BadInput("the gh backend needs ARI_GH_REPO, as OWNER/REPO")
        return self.settings.publishing.gh_repo

    def _check_ready(self) -> None:
        check_reachable(self.settings.publishing.github_url, offline=self.settings.offline)
        if not shutil.which("gh"):
            raise BadInput("the gh backend needs GitHub's `gh` command; install it and run `gh auth login`")

    def _notes(self, ref: str, parcel: Parcel) -> str:
        command = f"ari clone {ref} --expect-sha256 {parcel.manifest.bundle_sha256}"
        return f"# {self.title}\n\nFetch and verify it:\n\n```\n{command}\n```\n"

    def _release(self, repo: str, tag: str, parcel: Parcel, *, private: bool) -> str:
        """Returns the visibility, which is public if this content was released before."""
        assets = (str(parcel.tarball), str(parcel.manifest_file))
        found = _view("release", "view", tag, "--repo", repo, "--json", "isDraft")
        if found is None:
            text = ("--title", self.title, "--notes", self._notes(f"gh:{repo}@{tag}", parcel))
            _run("gh", "release", "create", tag, *assets, "--repo", repo, "--draft", *text)
        elif found["isDraft"]:
            _run("gh", "release", "upload", tag, *assets, "--repo", repo, "--clobber")
        elif not private:
            return "public"
        return "staged"

    def _commit(self, repo: str, parcel: Parcel) -> str:
        if parcel.tarball.stat().st_size > _MAX_COMMITTED_BYTES:
            raise BadInput("GitHub takes no commit with a file above 100 MiB; set ARI_GH_MODE=releases")
        folder = parcel.tarball.parent / "repo"
        _run("gh", "repo", "clone", repo, str(folder), "--", "--depth=1")
        own = self._creation(repo).exists() or not os.path.lexists(folder / "README.md")  # a user's README stays
        names = (parcel.tarball.name, parcel.manifest_file.name, *(["README.md"] if own else []))
        for name in names:
            (folder / name).unlink(missing_ok=True)  # it may be a link
        for path in (parcel.tarball, parcel.manifest_file):
            shutil.copyfile(path, folder / path.name)
        # The ARA gets a branch of its own, so that a ref without a pin still means the code.
        branch = "HEAD" if self.paths.artifact == "ear" else f"ara-{parcel.tarball_sha256[:8]}"
        ref = f"gh:{repo}" if branch == "HEAD" else f"gh:{repo}@{branch}"
        if own:
            (folder / "README.md").write_text(self._notes(ref, parcel), encoding="utf-8")
        _run("git", "add", "--force", *names, folder=folder)
        if _run("git", "status", "--porcelain", folder=folder):
            known = _run("git", "config", "--default=", "user.email", folder=folder)
            _run("git", *(() if known else _NO_IDENTITY), "commit", "-m", f"Add {self.title}", folder=folder)
            _run(*_GIT, "push", "origin", "HEAD" if branch == "HEAD" else f"+HEAD:refs/heads/{branch}", folder=folder)
        return _run("git", "rev-parse", "HEAD", folder=folder)


class _Failed(AriError):
    pass


def _is_first_readme(commit: str, clone: Path) -> bool:
    """The commit that GitHub makes with a new repository."""
    is_first = _run("git", "rev-list", commit, folder=clone) == commit
    return is_first and _run("git", "ls-tree", "-r", "--name-only", commit, folder=clone) == "README.md"


def _repo_of(record: PublishRecord) -> str:
    return record.ref.removeprefix("gh:").partition("@")[0]


def _run(*command: str, folder: Path | None = None) -> str:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=git_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise AriError(f"`{command[0]}` did not run to its end: {error}") from error
    if done.returncode:
        raise _Failed(f"`{' '.join(command[:4])}` failed: {one_line(done.stderr or done.stdout, 400)}")
    return done.stdout.strip()


def _view(*arguments: str) -> dict[str, Any] | None:
    """None if there is no such thing. Any other failure, such as a missing login, is raised."""
    try:
        return dict(json.loads(_run("gh", *arguments)))
    except ValueError as error:
        raise AriError(f"`gh {' '.join(arguments[:2])}` did not print JSON") from error
    except _Failed as error:
        if "not found" in str(error).lower() or "could not resolve to" in str(error).lower():
            return None
        raise
