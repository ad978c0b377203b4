"""From a ref to the bytes or the folder that it names."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from ari_shared.base.errors import BadInput, NotFound
from ari_shared.base.git import git_environment
from ari_shared.base.text import one_line
from ari_shared.bundle.manifest import MANIFEST, MAX_MANIFEST_BYTES, parse_manifest
from ari_shared.bundle.registries import Registry, configured_registries, pick_registry
from ari_shared.bundle.streams import file_pieces
from ari_shared.bundle.web import Credential, FetchFailed, Web, body_pieces, check_reachable
from ari_shared.config.process import Settings
from ari_shared.config.publishing import GH_REPO, ZENODO_API, ZENODO_SANDBOX_API, reveal

TARBALL = "bundle.tar.gz"
_ARI = re.compile(r"ari://(?:([^/]+)/)?([0-9a-fA-F]{16})/?")
_GH = re.compile(rf"gh:({GH_REPO})(?:@([A-Za-z0-9_][A-Za-z0-9_.-]*))?")
_DOI = re.compile(r"doi:(?:10\.(5281|5072)/zenodo\.|zenodo/(draft/)?)([0-9]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Download:
    pieces: Iterator[bytes]
    size: int | None


@dataclass(frozen=True)
class Resolver:
    settings: Settings
    scratch: Path
    registry: str | None = None
    """A configured name, or an address."""
    token: str | None = None
    checkpoint: Path | None = None

    @property
    def web(self) -> Web:
        return Web(self.settings.publishing.clone_http_timeout, self.settings.offline)

    def resolve(self, ref: str) -> Download | Path:
        if ref.startswith("file://"):
            return _local(ref)
        if ref.startswith(("https://", "http://")):
            return self._get(ref, Credential(self.token, ref, self.settings.publishing.registry_allow_http))
        if match := _ARI.fullmatch(ref):
            return self._from_registry(match[1] or self.registry, match[2].lower())
        if match := _GH.fullmatch(ref):
            return self._from_github(match[1], match[2])
        if match := _DOI.fullmatch(ref):
            return self._from_zenodo(match[3], prefix=match[1], draft=bool(match[2]))
        raise BadInput(
            f"{ref!r} is not a ref: use ari://[NAME/]ID (16 hex digits), file://PATH, https://URL, "
            "gh:OWNER/REPO[@PIN] or doi:10.5281/zenodo.N"
        )

    def _get(self, url: str, credential: Credential) -> Download:
        response = self.web.open(url, credential)
        return Download(body_pieces(response), response.length)

    def _registries(self, name: str | None) -> list[Registry]:
        publishing = self.settings.publishing
        known = configured_registries(publishing, self.checkpoint)
        if name and "://" in name:
            given = Registry(name, name.rstrip("/"), None, publishing.registry_allow_http)
            same = [one for one in known if given.url in (one.url, (one.public_url or "").rstrip("/"))]
            known, name = same or [given], None
        if not known:
            raise NotFound("no registry is configured: give its address with --registry, or set ARI_REGISTRY_URL")
        chosen = pick_registry(known, name)
        if not self.token:
            return [chosen] if name else known
        if not name and len(known) > 1:
            names = ", ".join(registry.name for registry in known)
            raise BadInput(f"a token goes only to its own registry: say which with --registry ({names})")
        return [replace(chosen, token=self.token)]

    def _from_registry(self, name: str | None, artifact_id: str) -> Download:
        answers = []
        for registry in self._registries(name):
            url = f"{registry.url}/artifact/{artifact_id}"
            try:
                replace(self.web, timeout=min(self.web.timeout, 20)).open(url, registry.credential, "HEAD").close()
                return self._get(url, registry.credential)
            except BadInput as error:
                answers.append(f"{registry.name}: {error}")
        raise FetchFailed(f"no registry gave {artifact_id} ({'; '.join(answers)})")

    def _from_github(self, repo: str, pin: str | None) -> Download | Path:
        site, raw = self.settings.publishing.github_url.rstrip("/"), self.settings.publishing.github_raw_url.rstrip("/")
        if pin is None:
            urls = [f"{raw}/{repo}/main", f"{raw}/{repo}/master", f"{site}/{repo}/releases/latest/download"]
        elif re.fullmatch(r"[0-9a-f]{40}", pin):
            urls = [f"{raw}/{repo}/{pin}"]
        else:
            urls = [f"{site}/{repo}/releases/download/{pin}", f"{raw}/{repo}/{pin}"]
        for url in urls:
            try:
                return self._get(f"{url}/{TARBALL}", Credential(self.token, url))
            except FetchFailed as error:
                if error.status is None:
                    raise
        return self._from_git(f"{site}/{repo}.git", pin or "HEAD")

    def _from_git(self, url: str, revision: str) -> Download | Path:
        """It reaches a private repository too, through the user's own git credentials."""
        check_reachable(url, offline=self.settings.offline)
        folder = self.scratch / "git"
        folder.mkdir()
        for step in (["init"], ["fetch", "--depth=1", url, revision], ["checkout", "FETCH_HEAD"]):
            command = ["git", "-c", "core.autocrlf=false", "-c", "core.hooksPath=/dev/null", *step]
            try:
                done = subprocess.run(
                    command,
                    cwd=folder,
                    env=git_environment(),
                    capture_output=True,
                    timeout=3600,
                    start_new_session=True,
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                raise FetchFailed(f"{url} offers no {TARBALL} to download, and git failed: {error}") from error
            if done.returncode:
                said = one_line(done.stderr.decode(errors="replace"))
                raise FetchFailed(f"{url} offers no {TARBALL} to download, and git failed: {said}")
        shutil.rmtree(folder / ".git")
        return _bundle_in(folder)

    def _from_zenodo(self, number: str, *, prefix: str | None, draft: bool) -> Download:
        """A DOI's prefix says which site has the record: the same number is another record on the other."""
        publishing = self.settings.publishing
        site = {"5281": ZENODO_API, "5072": ZENODO_SANDBOX_API}.get(prefix or "", publishing.zenodo_api)
        api = (publishing.zenodo_url or site).rstrip("/")
        own = reveal(publishing.zenodo_token) if api == publishing.zenodo_api else None
        credential = Credential(self.token or own, api)
        try:
            record = self._json(f"{api}/records/{number}", credential)
        except FetchFailed as error:
            if error.status is None or not (draft or credential.token):
                raise
            record = self._json(f"{api}/deposit/depositions/{number}", credential)
        files = record.get("files") if isinstance(record, dict) else None
        for file in files if isinstance(files, list) else ():
            match file:
                case {"links": dict(links)} if str(file.get("key") or file.get("filename")).endswith(TARBALL):
                    return self._get(str(links.get("download") or links.get("self")), credential)
        raise FetchFailed(f"Zenodo record {number} shows no file named {TARBALL}; it may be restricted or embargoed")

    def _json(self, url: str, credential: Credential) -> Any:
        with self.web.open(url, credential) as response:
            try:
                return json.loads(response.read(16 * 2**20))
            except (OSError, ValueError) as error:
                raise FetchFailed(f"{url} did not answer with JSON: {error}") from error


def _local(ref: str) -> Download | Path:
    """ARI 0.9 writes the path as it is; other programs percent-encode it."""
    text = re.sub(r"^file://(localhost(?=/))?", "", ref)
    path = next((path for path in (Path(text), Path(unquote(text))) if text and path.exists()), None)
    if path is None:
        raise NotFound(f"{text or ref} does not exist")
    return _bundle_in(path) if path.is_dir() else _opened(path)


def _bundle_in(folder: Path) -> Download | Path:
    """A folder either is a bundle, or holds one packed, perhaps beside a copy of its manifest."""
    tarball, manifest = folder / TARBALL, folder / MANIFEST
    if not tarball.is_file() or tarball.is_symlink():
        return folder
    readable = manifest.is_file() and manifest.stat().st_size <= MAX_MANIFEST_BYTES
    is_content = readable and any(entry.path == TARBALL for entry in parse_manifest(manifest.read_bytes()).files)
    return folder if is_content else _opened(tarball)


def _opened(path: Path) -> Download:
    if not path.is_file():
        raise BadInput(f"{path} is neither a regular file nor a folder")
    return Download(file_pieces(path), path.stat().st_size)
