"""The artifacts on disk, in ARI 0.9's layout. An artifact comes and goes by one rename, so replicas can share them."""

import logging
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import ConfigDict

from ari_shared.base import files
from ari_shared.base.errors import BadInput, Conflict, Forbidden, NotFound, TooNew, Unavailable
from ari_shared.base.operations import Data
from ari_shared.bundle.manifest import MANIFEST, BadBundle, parse_manifest
from ari_shared.config.visibility import in_effect, is_downgrade

TARBALL = "bundle.tar.gz"
META = "meta.json"
_ID = re.compile(r"[0-9a-f]{16}")
_CLAIM = ".claim"
log = logging.getLogger(__name__)


class Versioned(Data):
    version: int = 1
    """A store of ARI 0.9 states none."""


def open_layout(data: Path) -> None:
    """Nothing is written to a store that a newer ARI has taken over: reading its marker fails."""
    if not (marker := data / "store.json").exists():
        files.write_json(marker, Versioned())
    files.read_json(marker, Versioned)


class Meta(Versioned):
    """`meta.json`."""

    model_config = ConfigDict(extra="allow")

    id: str
    visibility: str
    owner: str
    created_at: str
    sha256: str
    """Of the tarball."""
    length: int
    bundle_sha256: str | None = None
    """Absent where ARI 0.9 stored the artifact."""


def read_meta(folder: Path) -> Meta:
    return files.read_json(folder / META, Meta)


class Store:
    def __init__(self, data: Path) -> None:
        open_layout(data)
        self.artifacts = data / "artifacts"
        self._incoming = data / "incoming"
        self._lock = FileLock(data / "store.lock")
        for folder in (self.artifacts, self._incoming):
            folder.mkdir(parents=True, exist_ok=True)

    def folder(self, artifact_id: str) -> Path:
        if not _ID.fullmatch(artifact_id):
            raise NotFound("artifact not found: an id is 16 lower-case hexadecimal digits")
        return self.artifacts / artifact_id

    def get(self, artifact_id: str) -> Meta:
        folder = self.folder(artifact_id)
        try:
            return read_meta(folder)
        except NotFound:
            raise NotFound("artifact not found") from None
        except TooNew as error:
            log.error("%s: %s", artifact_id, error)
            without_path = str(error).replace(str(folder / META), "the artifact's record")
            raise Unavailable(f"{without_path} on the registry's server") from None
        except BadInput as error:
            log.error("%s", error)
            raise Unavailable("this artifact's record is damaged; `ari registry verify` says how") from None

    def ids(self) -> list[str]:
        return sorted(filter(_ID.fullmatch, os.listdir(self.artifacts)))

    def scan(self, after: str = "") -> Iterator[Meta]:
        for artifact_id in (one for one in self.ids() if one > after):
            try:
                yield self.get(artifact_id)
            except (NotFound, Unavailable):
                continue  # deleted meanwhile, or unreadable and logged

    def bundle_sha256(self, meta: Meta) -> str | None:
        return meta.bundle_sha256 or _digest_in(self.folder(meta.id) / MANIFEST, meta.created_at)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """An unseen folder to build an artifact in. Its lock tells `sweep` that its process lives."""
        room = self._incoming / uuid.uuid4().hex
        try:
            with self._lock:
                (room / "artifact").mkdir(parents=True)
                claim = FileLock(room / _CLAIM, thread_local=False).acquire()
            with claim:
                yield room / "artifact"
        finally:
            shutil.rmtree(room, ignore_errors=True)

    def sweep(self) -> None:
        """Removes what killed processes left behind."""
        with self._lock:
            abandoned = [room for room in self._incoming.iterdir() if not _is_claimed(room)]
        for room in abandoned:
            shutil.rmtree(room, ignore_errors=True)

    def commit(self, draft: Path, meta: Meta) -> tuple[Meta, bool]:
        """The stored artifact, and whether it was there before. The draft's files are already durable."""
        files.write_json(draft / META, meta)
        folder = self.folder(meta.id)
        with self._lock:
            if (folder / META).exists():
                stored = self.get(meta.id)
                if stored.owner != meta.owner or stored.sha256 != meta.sha256:
                    raise BadInput(f"artifact {meta.id} has another owner")
                (draft / TARBALL).replace(folder / TARBALL)  # the same bytes, unless the stored ones have rotted
                files.sync_folder(folder)
                return stored, True
            shutil.rmtree(folder, ignore_errors=True)  # ARI 0.9 could die before it wrote meta.json
            draft.rename(folder)
            files.sync_folder(self.artifacts)
        return meta, False

    def promote(self, artifact_id: str, owner: str, target: str) -> Meta:
        with self._lock:
            meta = self._owned(artifact_id, owner)
            if is_downgrade(meta.visibility, target):
                raise BadInput(f"visibility cannot fall from {in_effect(meta.visibility)} to {target}")
            meta.visibility = target
            files.write_json(self.folder(artifact_id) / META, meta)
        return meta

    def delete(self, artifact_id: str, owner: str) -> None:
        with self.draft() as trash, self._lock:
            if in_effect(self._owned(artifact_id, owner).visibility) == "public":
                raise Conflict("a public artifact is immutable: papers cite it")
            self.folder(artifact_id).rename(trash)
            files.sync_folder(self.artifacts)

    def _owned(self, artifact_id: str, owner: str) -> Meta:
        meta = self.get(artifact_id)
        if meta.owner != owner:
            raise Forbidden("only the owner may change this artifact")
        return meta


def _is_claimed(room: Path) -> bool:
    try:
        with FileLock(room / _CLAIM, timeout=0):
            return False
    except Timeout:
        return True
    except (FileNotFoundError, FileExistsError, NotADirectoryError):
        return False


@lru_cache(maxsize=65536)
def _digest_in(manifest: Path, created_at: str) -> str | None:
    try:
        return parse_manifest(manifest.read_bytes()).bundle_sha256
    except (BadBundle, FileNotFoundError):
        return None  # ARI 0.9 stored any text as a manifest
